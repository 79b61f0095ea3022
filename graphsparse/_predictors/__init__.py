"""Ranking the links that a graph may be missing: objects in, objects out."""
