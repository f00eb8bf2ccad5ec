# @package _global_
# Each radius alone, then several together.
defaults:
  - override /features: mlbp

title: MLBP radii
hydra:
  sweeper:
    params:
      features.radii: "[1],[2],[4],[8],[16],[1,2],[2,4],[2,4,8],[2,4,8,16],[1,2,4,8,16]"
