# Several descriptors in one pass. Add a part with +features@features.parts.hinge=hinge
# and remove one with ~features.parts.gabor.
defaults:
  - gabor@parts.gabor
  - mlbp@parts.mlbp
  - _self_

name: fusion
# Each step is false, true (every part) or a list of parts. They run in this order.
binarise: false  # give the part the page thresholded at 128
drop_blank: false  # remove the bins that count blank paper
renormalise: false  # divide the part by its L1 norm
sqrt: false  # signed square roots
