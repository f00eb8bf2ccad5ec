# Completed LBP: the signs of the differences, then their magnitudes.
name: clbp
points: 8
radius: 2
mapping: u2  # u2, riu2, ri or none
centre: null  # joint or apart adds the centre pixel's bit
grid: null  # [rows, columns] describes each cell
whole: false  # with a grid, put the whole page first
backend: auto  # auto, conv or fused
