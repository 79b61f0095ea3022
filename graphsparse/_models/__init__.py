"""What scores pairs: a scorer, the ranker or a function such as a neural model, behind `Model`."""
