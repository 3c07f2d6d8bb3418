"""Simulated teams. Each sees the gold through noise of its own, some of which is shared within a column."""

import numpy as np

from heldout_scoring.gold import Gold
from heldout_scoring.table import Table

# From strong to no better than chance.
SKILLS = {
    "Kinase Collective": 4.2,
    "Orthologists": 3.7,
    "Bayes Camp": 3.2,
    "Signal & Noise": 2.8,
    "Pathfinders": 2.4,
    "The Replicates": 2.0,
    "Gradient Ascent": 1.7,
    "Phospho Force": 1.4,
    "Latent Lab": 1.1,
    "Loose Ligands": 0.75,
    "Overfitters": 0.4,
    "Coin Flippers": 0.0,
}


def simulated_prediction(gold: Gold, skill: float, rng: np.random.Generator) -> Table:
    table = gold.table
    truth = np.nan_to_num(table.values, nan=float(np.nanmean(table.values)))
    noise = 0.9 * rng.normal(size=truth.shape) + 0.45 * rng.normal(size=truth.shape[1])
    if gold.kind == "certainty":
        values = 1 / (1 + np.exp(2.2 - 1.4 * (skill * truth + noise)))
    else:
        centre, spread = truth.mean(axis=1, keepdims=True), truth.std(axis=1, keepdims=True)
        values = centre + 0.2 * skill * (truth - centre) + 0.6 * spread * noise
    return Table(table.rows, table.columns, values.round(4))
