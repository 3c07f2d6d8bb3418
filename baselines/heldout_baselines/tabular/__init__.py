"""Baselines for any task that has a table of features and a table of training answers."""
