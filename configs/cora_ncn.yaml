# NCN on Cora, with the settings of arXiv 2302.00890. Each run draws a new 70/10/20 split.
# The paper's 100 epochs in batches of 1152 hide 31% of the edges at a time, and validate worse.
version: 3
data:
  dataset: cora
metric: hits@100
epochs: 80
batch_size: 528
hidden_channels: 256
lr_decay: false
encoder:
  feature_dropout: 0.7
  dropout: 0.05
  last_dropout: 0.3
  lr: 0.0043
predictor:
  kind: ncn
  dropout: 0.05
  edge_dropout: 0.4
  deep_head: false
  lr: 0.0024
negatives:
  hard: 0
