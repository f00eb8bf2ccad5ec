# @package _global_
# The system of Mirza, Moetesum, Siddiqi and Djeddi (2016): Gabor statistics and a small network.
defaults:
  - override /features: gabor
  - override /classifier: ann
  - override /preprocess: paper
  - override /protocol: icdar2015
