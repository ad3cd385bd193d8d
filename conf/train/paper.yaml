# For detector=paper, whose 70 features are small and need fewer samples and a higher C.
defaults:
  - default
  - _self_

shots: 3000
c: 1.0
