# Training on your own edge file. Copy this, set `edges`, and run `graphsparse train COPY.yaml`.
# Every other value here is the default, so you can delete what you leave alone.

version: 3
data:
  edges: edges.csv        # relative to this file
  features: null          # a table with a node's name and its features in each row
  valid: 0.1              # the share of edges that selects the best epoch
  test: 0.2               # the share of edges that gives the reported score
  by_time: null           # hold out the newest edges, or random ones; null: the newest, if it has times
  split_ties: false       # keep those shares exactly, even if links of one time fall into two parts
  split: null             # a file with the held-out links and their negatives, in place of these four
  repeats: false          # pairs link again in time, so that split may hold one in two parts
  valid_at_test: false    # validation links join the graph for the test

  # The file's form is worked out from the file. Set these when a message asks for one.
  source: null            # a column's name, or its position from 1
  target: null
  weight: null            # likewise, or none; training uses no weights
  time: null
  keep: null              # the rows to read, as in "label=1" or "rating>0"
  directed: null          # true or false; null: what the file says
  bipartite: null
  format: null            # such as adjlist or matrix
  part: null              # the sheet, the matrix or the zipped file
  separator: null         # one character in quotes, tab or space
  header: null            # true or false
  encoding: utf-8
  comment: null           # in quotes, as in "#"
  skip: 0
  decimal: null
  dayfirst: null
  feature_options:        # from format to decimal again, for the features file
    node: null            # the column of names
    separator: null

metric: null              # what is reported: auc; or ap, mrr, hits@K, recall@10, ndcg@10
select: null              # what chooses the epoch; null: the metric if it is set, else recall@10
runs: 1                   # each with the next seed, and so a new split
seed: 0
epochs: 30
patience: null            # stop after this many epochs without a better one
loss: bce                 # or bpr or softmax
candidates: auto          # the model ranks LinkPredictor's candidates; scorer: one scorer's best 100
batch_size: null          # a sixteenth of the training edges, at most 16384
neighbors: null           # for mini-batches, how many to sample in each hop, as in [10, 5]
hidden_channels: 64
lr_decay: true            # the rates fall to 0 over the second half of the epochs
bfloat16: false           # used if the processor or GPU has it

encoder:                  # a node's vector is the sum of what its features and these two give
  degrees: null           # from its degree and those around it; null: if there is nothing else
  embedding: false        # learned for each node; the model then cannot score new nodes
  spectral: false         # fixed axes for features and the embedding; for words, try it with smoothing
  propagation: gcn        # or sum; for features and the embedding, like the dropouts
  flow: source_to_target  # the way of messages on a directed graph; or target_to_source
  feature_dropout: 0.3
  dropout: 0.1
  last_dropout: 0.0
  lr: 0.003
  module: null            # your own, by import path, to read the features
  options: {}

predictor:
  kind: two_hop           # or ncn, ncnc, or product, which ignores the graph
  dropout: 0.05
  edge_dropout: 0.0
  deep_head: false
  linear_tail: false
  lr: 0.01
  module: null            # your own, in place of the kind
  options: {}
  two_hop:
    steps: 3              # the longest walk that is scored, from 2 to 5
    overlap: true         # pool over the common neighbours of the second order
    smoothing: 0          # compare the two vectors after up to this many steps of averaging
  completion:             # for ncnc
    scale: 5.0
    offset: 3.0
    pt: 0.5
    alpha: 1.0
    max_residual: 16      # neighbours scored for each endpoint; null for all
    chunk_size: 4096

negatives:                # for each link
  uniform: 1
  hard: 3
  missing: 0.0            # the share of the surest links that the graph is thought to lack
  module: null            # your own sampler, in place of uniform and hard
  options: {}
