# Frozen ConvNeXt-T, its two middle stages.
name: backbone
model: convnext_tiny.fb_in1k  # a timm name, or torchvision/NAME
weights: null  # a local .safetensors or .pth file; null downloads the published weights
layers: [stages.1, stages.2]  # submodules to pool; null: the network's own pooled output
pooling: mean_std  # mean, mean_std or correlation, of the channels over all tiles
scale: 0.5  # the page is rescaled by this, then cut into tiles
size: 224  # a tile's side in pixels
