defaults:
  - source: default
  - train: default        # before the detector, which may choose another
  - detector: default
  - tracker: default
  - calibrate: default
  - watch: default
  - multiview: default
  - scene: default
  - live: default
  - mqtt: default
  - page: default
  - analytics: default
  - audit: default
  - batch: default
  - sweep: default
  - simulate: default
  - render: default
  - override hydra/launcher: rgbdgpu
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none
  - _self_

backend: auto             # auto, cuda or cpu
classifier: kernel        # kernel, or cuml for cuML's decision_function on the same weights
threads: null             # for each recording; null takes all the cores
block_frames: null        # how many frames pass through the pipeline together; null takes the backend's choice
checkpoint_s: 5           # of wall-clock time between checkpoints: the most work that a crash can lose

hydra:
  output_subdir: null
  job: {chdir: false}
