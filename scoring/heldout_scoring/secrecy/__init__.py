"""What keeps the gold secret while teams get scores: the split, the ladder and rounding."""
