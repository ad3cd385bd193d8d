defaults:
  - _common
  - _self_

method: default
max_gap_s: 30.0           # how long a lost track lives
keep_score: -0.5          # a near miss above this can carry a track on
static_doubt: 0.25        # taken off the scores of a track that has not moved: most things that stand still are not people
confirm_score_s: 0.4      # a track gets an id once its scores, summed over time, reach this
coast_s: 0.6              # a track unseen for longer takes no single detection; only a confirmed track can rejoin it
lag_s: 3.0                # how long a frame waits for later ones; gaps of up to half this are filled
strangers_per_m2: 0.02    # how readily a detection is taken for somebody new
appearance_memory_s: 5.0
overlap_m: 0.5            # appearance is frozen while another head is this close
find_mirrors: true        # a track that mirrors another about a fixed upright plane is left out

# auto is the value below for the kind of camera. A value that you give here holds for every kind.
position_noise_m: auto    # of a detection
height_noise_m: auto
velocity_memory_s: auto   # how long people keep their velocity
emergers_per_m2: auto     # how readily a whole track that starts away from the edge of the view is taken for somebody new
appearance_weight: auto   # a match gains weight * (likeness - neutral), where likeness runs from 0 to 1; 0 ignores colour
appearance_neutral: auto
misfit_gain_s: auto       # a track whose colours lose this much gain, summed over time, is cut where they began to; null: never
clear_score: auto         # one detection this far above min_score earns an id, however briefly the head is seen; null: none does

depth:                    # one depth camera, or a rig of them
  position_noise_m: 0.05
  height_noise_m: 0.035
  velocity_memory_s: 2.2
  emergers_per_m2: 0.002
  appearance_weight: 25.0
  appearance_neutral: 0.74
  misfit_gain_s: 1.5
  clear_score: 1.8

silhouettes:              # a rig of colour cameras
  position_noise_m: 0.125
  height_noise_m: 0.125
  velocity_memory_s: 1.5
  emergers_per_m2: 0.0005
  appearance_weight: 60.0
  appearance_neutral: 0.68
  misfit_gain_s: 2.0
  clear_score: null
