defaults:
  - source: default
  - detector: default
  - tracker: default
  - calibrate: default
  - simulate: default
  - train: default
  - render: default
  - override hydra/job_logging: none
  - _self_

backend: auto             # auto, cuda or cpu
classifier: kernel        # kernel, or cuml for cuML's decision_function on the same weights

hydra:
  output_subdir: null
  job: {chdir: false}
