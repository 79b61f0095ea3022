"""Tables of any size: read a piece at a time, sorted on disk, and written as a Graph's file."""
