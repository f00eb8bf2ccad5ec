# Multi-scale LBP.
name: mlbp
points: 8
radii: [2, 4, 8, 16]
sigma: 0.5  # of the smoothing before each radius
mapping: u2  # u2, riu2, ri or none
layout: compact  # paper pads with zeros to the paper's 944 values
grid: null  # [rows, columns] describes each cell
whole: false  # with a grid, put the whole page first
backend: auto  # auto, conv or fused
