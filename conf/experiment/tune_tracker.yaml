# @package _global_
# With -m and a truth: Optuna searches the thresholds and the patience of the default tracker.
defaults:
  - override /hydra/sweeper: optuna

hydra:
  sweeper:
    n_trials: 40
    params:
      tracker.min_score: interval(-0.5, 1)
      tracker.confirm_score_s: interval(0.1, 1.5)
      tracker.coast_s: interval(0.2, 2)
