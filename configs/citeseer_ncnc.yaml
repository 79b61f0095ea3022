# NCNC on Citeseer, with the settings of arXiv 2302.00890. Each run draws a new 70/10/20 split.
version: 3
data:
  dataset: citeseer
metric: hits@100
epochs: 100
batch_size: 384
hidden_channels: 256
lr_decay: false
encoder:
  feature_dropout: 0.4
  dropout: 0.75
  last_dropout: 0
  lr: 0.0085
predictor:
  kind: ncnc
  dropout: 0.55
  edge_dropout: 0
  deep_head: true
  lr: 0.0078
  completion:
    scale: 6.5
    offset: 4.4
    pt: 0.75
    alpha: 0.4
    max_residual: null
negatives:
  hard: 0
