"""Splits, their audit, and metrics."""
