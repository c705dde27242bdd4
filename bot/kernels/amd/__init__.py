"""AMD's binaries: offload bundles, the code objects in them, and the chips they are for."""
