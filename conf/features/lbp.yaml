# Local binary patterns.
name: lbp
points: 16
radius: 4
mapping: u2  # u2, riu2, ri or none
grid: null  # [rows, columns] describes each cell
whole: false  # with a grid, put the whole page first
backend: auto  # auto, conv or fused
