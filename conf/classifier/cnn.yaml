# A small convolutional network trained from scratch. Needs features=patches.
name: cnn
channels: [16, 32, 64, 128]  # one stride-2 stage each
epochs: 30  # at most
patience: 6  # epochs without a gain on held-out writers
batch_size: 64  # patches
learning_rate: 0.001
weight_decay: 0.05
