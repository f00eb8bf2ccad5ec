# Contour Hinge: the directions ahead of and behind each contour point.
name: hinge
legs: [3, 6, 12, 24]  # steps along the contour, a histogram each
directions: 16
