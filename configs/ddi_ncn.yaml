# NCN on ogbl-ddi, with the settings of arXiv 2302.00890 and OGB's split and metric (Hits@20).
version: 3
data:
  dataset: ogbl-ddi
epochs: 100
batch_size: 24576
hidden_channels: 224
lr_decay: false
encoder:
  embedding: true
  propagation: sum
  dropout: 0.4
  lr: 0.0021
predictor:
  kind: ncn
  dropout: 0.6
  deep_head: true
  linear_tail: true
  lr: 0.0018
negatives:
  hard: 0
