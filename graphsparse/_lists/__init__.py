"""The one way to list links with any model, and the one way to evaluate those lists."""
