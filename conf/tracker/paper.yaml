# Liu's tracker as printed. The paper gives no gamma and no filter noise.
defaults:
  - _common
  - _self_

method: paper
max_gap_s: 10.0           # how long a lost track lives
position_noise_m: 0.05    # of a detection
acceleration_density_m2_s3: 1.0
gate_m: 0.6
gamma: 0.5
mu: 30
nu_per_cm: 0.01
histogram: joint          # or, as in the paper's comparison, color or height alone
