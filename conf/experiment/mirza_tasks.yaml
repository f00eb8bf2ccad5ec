# @package _global_
# The four tasks of the ICDAR 2015 contest.
defaults:
  - override /features: gabor
  - override /classifier: ann
  - override /preprocess: paper
  - override /protocol: icdar2015

title: Mirza et al. 2016, Table I
jobs:
  task_a: protocol.train_script=arabic protocol.test_script=arabic
  task_b: protocol.train_script=english protocol.test_script=english
  task_c: protocol.train_script=arabic protocol.test_script=english
  task_d: protocol.train_script=english protocol.test_script=arabic
paper_accuracy:  # per cent, as printed
  task_a: 70
  task_b: 67
  task_c: 69
  task_d: 63
