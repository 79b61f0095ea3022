# The two-hop predictor on Cora. Each run draws a new 70/10/20 split.
version: 3
data:
  dataset: cora
metric: hits@100
epochs: 5
batch_size: 128
hidden_channels: 256
encoder:
  spectral: true
  dropout: 0.3
  lr: 0.001
predictor:
  kind: two_hop
  dropout: 0.3
  lr: 0.002
  two_hop:
    steps: 5
    smoothing: 8
negatives:
  hard: 0
  uniform: 4
