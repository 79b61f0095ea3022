"""Training link predictors: objects in, objects out, and progress through a callback."""
