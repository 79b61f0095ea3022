# The two-hop predictor against HeaRT's hard negatives (Li et al., 2023). Pass their files as --split.
version: 3
data:
  dataset: citeseer
metric: mrr
epochs: 18
batch_size: 256
hidden_channels: 256
encoder:
  spectral: true
  dropout: 0.3
  lr: 0.0005
predictor:
  kind: two_hop
  dropout: 0.6
  lr: 0.005
  two_hop:
    steps: 5
    overlap: false
    smoothing: 16
negatives:
  hard: 3
