"""Random neighbours, subgraphs, negatives and batches."""
