# Statistics of a Gabor filter bank's responses.
name: gabor
scales: 4
orientations: 6
kernel_size: null  # null: 39 for the default bank, growing with coarser ones
fourier: true  # false gives the statistics without their 2-D DFT
spread: variance  # variance or std
frequency: 0.25  # of the finest scale, in cycles a pixel
scale_step: 1.4142135623730951
aspect_ratio: 1.0
envelope: 1.0  # the Gaussian's relative width
backend: auto  # auto, conv or fused
