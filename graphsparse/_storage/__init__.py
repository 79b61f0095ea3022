"""Writing and reading the files that later releases must open."""
