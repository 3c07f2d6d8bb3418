"""A gold as cases, the independent units that they form, and the ways to draw those again."""
