# The two-hop predictor on Citeseer. Each run draws a new 70/10/20 split.
version: 3
data:
  dataset: citeseer
metric: hits@100
epochs: 12
batch_size: 512
hidden_channels: 256
encoder:
  spectral: true
  dropout: 0.5
  lr: 0.001
predictor:
  kind: two_hop
  dropout: 0.6
  lr: 0.001
  two_hop:
    steps: 5
    overlap: false
    smoothing: 16
negatives:
  hard: 0
  uniform: 2
