# A pretrained backbone, fine-tuned. Needs features=patches.
name: finetune
model: resnet18.a1_in1k  # a timm name, or torchvision/NAME
weights: null  # a local file to start from; null downloads the published weights
epochs: 15  # at most
patience: 3  # epochs without a gain on held-out writers
batch_size: 64  # patches
learning_rate: 0.0001
weight_decay: 0.05
