"""What a ranker knows of a pair. Every feature is defined for any pair, and has a name.

A stored ranker asks for its features by name, so a released one must keep its meaning.
"""
