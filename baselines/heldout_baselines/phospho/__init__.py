"""Baselines that predict one species' protein phosphorylation from another's (Biehl et al. 2015)."""
