# @package _global_
# Accuracy against the size of the bank. The paper's text gives only the best, 4 x 6: the range is ours.
defaults:
  - override /features: gabor
  - override /classifier: ann
  - override /preprocess: paper
  - override /protocol: icdar2015

title: Mirza et al. 2016, Figure 4
hydra:
  sweeper:
    params:
      features.scales: 2,3,4,5
      features.orientations: 4,6,8
