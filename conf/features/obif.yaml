# Oriented Basic Image Features.
name: obif
sigmas: [2, 4]  # Gaussian scales in pixels
epsilon: 0.01  # fainter structure counts as flat
columns: true  # joint histograms of consecutive scales (484 a pair); false: 23 a scale
row_step: 1  # label only every so many rows
