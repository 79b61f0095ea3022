"""The one layer that knows the container types. It unwraps, checks once, and wraps."""
