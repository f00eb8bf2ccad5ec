# Local configuration patterns.
name: lcp
points: 8
radius: 2
grid: null  # [rows, columns] describes each cell
whole: false  # with a grid, put the whole page first
backend: auto  # auto, conv or fused
