# For detector=paper, whose 70 features are small and need fewer samples and a higher C.
defaults:
  - default
  - _self_

shots: 3000
clutter_weight: 2         # the least with which nine in ten detections in simulated stills with colour are people
recorded_weight: 20       # so few weights cannot serve both the stills and your room, and the stills outnumber it
c: 1.0
