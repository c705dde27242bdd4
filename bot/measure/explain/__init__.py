"""What explains a result: the kernels of both builds, traces, and the files of launches."""
