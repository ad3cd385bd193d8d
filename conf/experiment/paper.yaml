# @package _global_
# Liu's method as printed, for tracking and for training.
defaults:
  - override /detector: paper
  - override /tracker: paper
  - override /train: paper
