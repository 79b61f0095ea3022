# NCN on Pubmed, with the settings of arXiv 2302.00890. Each run draws a new 70/10/20 split.
version: 3
data:
  dataset: pubmed
metric: hits@100
epochs: 100
batch_size: 2048
hidden_channels: 256
lr_decay: false
encoder:
  feature_dropout: 0.3
  dropout: 0.1
  last_dropout: 0
  lr: 0.0097
predictor:
  kind: ncn
  dropout: 0.05
  edge_dropout: 0
  deep_head: false
  lr: 0.002
negatives:
  hard: 0
