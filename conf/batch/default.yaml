workers: null         # recordings or sweep jobs at once on this machine; null fills its cores and GPUs
workers_per_gpu: 16   # decoding is the slow part, so a GPU keeps up with a worker on each of many cores
retries: 1            # for a recording whose process crashed or was killed
scheduler: null       # tcp://HOST:PORT of a Dask scheduler, to work there instead of on this machine
wait_s: 30            # for a cluster that has no worker
settle_s: 10          # --watch takes a recording once it has not changed for this long,
abandon_s: 600        # or for this long if it lacks its end or has a temporary name
