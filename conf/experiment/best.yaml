# @package _global_
# The most accurate model: the Hinge of `fast` beside the channel correlations of a frozen network.
defaults:
  - override /features: null
  - override /classifier: svm
  - override /preprocess: auto

features:
  name: fusion
  parts:
    hinge: {name: hinge, legs: [5, 10, 20], directions: 24}
    resnet18: {name: backbone, model: resnet18.a1_in1k, layers: [layer2], pooling: correlation}
  sqrt: [hinge]
preprocess:
  binarise: false
classifier:
  blend: true
