"""Baselines that predict protein and phosphosite abundances from other omics layers."""
