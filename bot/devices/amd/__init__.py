"""AMD GPUs, through sysfs alone: finding them, holding them, and watching their health."""
