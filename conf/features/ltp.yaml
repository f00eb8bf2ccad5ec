# Local ternary patterns.
name: ltp
points: 8
radius: null  # null: the 3x3 square
threshold: 0.5  # in grey levels
mapping: none  # u2, riu2, ri or none
grid: null  # [rows, columns] describes each cell
whole: false  # with a grid, put the whole page first
backend: auto  # auto, conv or fused
