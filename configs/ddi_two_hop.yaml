# The two-hop predictor on ogbl-ddi, with OGB's split and metric (Hits@20).
version: 3
data:
  dataset: ogbl-ddi
epochs: 4
batch_size: 8192
hidden_channels: 128
encoder:                  # fixed, since vectors that are learned memorise which pairs are absent
  embedding: true
  spectral: true
  dropout: 0
  lr: 0
predictor:
  kind: two_hop
  dropout: 0.3
  lr: 0.01
  two_hop:                # on a graph this dense, longer walks reach everything
    steps: 2
    overlap: false
negatives:
  hard: 0
  uniform: 1
  missing: 0.3            # inside its dense blocks, most non-edges are held-out links
