# Cloud Of Line Distribution: vectors between the vertices of simplified contours.
name: cold
steps: [1, 2, 3, 4]  # vertices apart, a histogram each
tolerance: 1.5  # how far, in pixels, a polygon may stray from its contour
directions: 12
rings: 7
span: [5, 50]  # the lengths at which the first ring ends and the last begins
