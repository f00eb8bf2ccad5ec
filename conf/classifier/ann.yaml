# Feed-forward network with one hidden layer (Mirza et al. 2016).
name: ann
widths: [8, 32, 128]  # hidden units; one width is chosen on validation pages
epochs: 200  # at most; the stopping point is chosen on validation pages
learning_rate: 0.003
weight_decay: 0.1
