"""Many recordings, or many settings, in one command: over this machine's cores and GPUs, or a Dask cluster."""
