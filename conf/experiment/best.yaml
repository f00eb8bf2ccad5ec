# @package _global_
# The most accurate model: the Hinge of `fast` beside a frozen network's middle layers.
defaults:
  - override /features: null
  - override /classifier: svm
  - override /preprocess: auto

features:
  name: fusion
  parts:
    hinge: {name: hinge, legs: [5, 10, 20], directions: 24}
    resnet18: {name: backbone, model: resnet18.a1_in1k, layers: [layer2, layer3]}
  sqrt: [hinge]
preprocess:
  binarise: false
classifier:
  C: 1.0
