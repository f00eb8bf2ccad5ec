# RBF support vector machine on z-scores (Abbas et al. 2023), with calibrated probabilities.
name: svm
C: 10.0
sigma: null  # kernel width; null searches 1..100 inside the training pages
blend: false  # average the machines of all the widths searched, instead of keeping the best
