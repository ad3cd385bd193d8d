workers: null         # recordings or sweep jobs at once on this machine; null fills its cores and GPUs
workers_per_gpu: 16   # decoding is the slow part, so a GPU keeps up with a worker on each of many cores
retries: 1            # for a recording whose process crashed or was killed
scheduler: null       # tcp://HOST:PORT of a Dask scheduler, to work there instead of on this machine
wait_s: 30            # for a cluster that has no worker
