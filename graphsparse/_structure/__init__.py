"""What lies around a pair of nodes: shared neighbours, walks and distances."""
