"""Metrics: what one is, the built-in ones, formulas, and those that other packages install."""
