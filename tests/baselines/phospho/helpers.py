import numpy as np
import pytest

from heldout_baselines.phospho.noisy_network import has_torch
from heldout_baselines.phospho.responses import Responses
from heldout_scoring.table import Table

needs_torch = pytest.mark.skipif(not has_torch(), reason="torch is not installed")
QUICK = {"hidden_units": 20, "epochs": 3}


def one_protein(*times):
    """Responses of the protein P, from one {sample: level} per time point."""
    tables = {
        str(time): Table(("P",), tuple(levels), np.array([list(levels.values())], dtype=float))
        for time, levels in enumerate(times)
    }
    return Responses.from_tables(tables)


def from_levels(levels):
    """Responses with one replicate and one time point, from a stimulus by protein array."""
    stimuli, proteins = np.shape(levels)
    names = tuple(f"p{i}" for i in range(proteins)), tuple(f"s{i}" for i in range(stimuli))
    return Responses.from_tables({"5": Table(*names, np.array(levels, dtype=float).T)})
