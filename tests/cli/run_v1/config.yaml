version: 1
data:
  separator: null
  header: null
  encoding: utf-8
  comment: null
  skip: 0
  decimal: null
  source: null
  target: null
  weight: null
  time: null
  directed: false
  bipartite: null
  dayfirst: null
  dataset: null
  root: data
  edges: edges.csv
  features: features.csv
  feature_options:
    separator: null
    header: null
    encoding: utf-8
    comment: null
    skip: 0
    decimal: null
  valid: 0.1
  test: 0.2
  by_time: false
hidden_channels: 4
encoder:
  degrees: true
  embedding: true
  propagation: gcn
  feature_dropout: 0.3
  dropout: 0.1
  last_dropout: 0.0
  lr: 0.003
predictor:
  kind: ncnc
  dropout: 0.05
  edge_dropout: 0.0
  deep_head: false
  linear_tail: false
  lr: 0.003
  completion:
    scale: 5.0
    offset: 0.0
    pt: 0.5
    alpha: 1.0
    max_residual: null
    chunk_size: 4096
epochs: 3
batch_size: 10
metric: null
runs: 1
seed: 0
