# @package _global_
# The most accurate model: the Hinge of `fast` beside a middle layer of frozen DINOv2-S.
defaults:
  - override /features: null
  - override /classifier: svm
  - override /preprocess: auto

features:
  name: fusion
  parts:
    hinge: {name: hinge, legs: [5, 10, 20], directions: 24}
    dinov2: {name: backbone, model: vit_small_patch14_dinov2.lvd142m, layers: [blocks.5]}
  sqrt: [hinge]
preprocess:
  binarise: false
classifier:
  blend: true
