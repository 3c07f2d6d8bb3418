"""Real challenge files, against pandas told exactly what each one is."""

import numpy as np
import pandas as pd
import pytest

from heldout_scoring.reading import read_prediction, read_table
from tests.scoring.reading.saving import cells_of, template_of


@pytest.mark.parametrize("folder", ["improver", "cptac/ovarian", "cptac/breast", "cptac/endometrial"])
def test_real_matrices(shared_data, folder):
    paths = [*(shared_data / folder).rglob("*.txt"), *(shared_data / folder).glob("*.gz")]
    assert paths
    for path in paths:
        expected = pd.read_csv(path, sep="\t", index_col=0, keep_default_na=False, na_values=["NA"])
        table = read_table(path)
        assert (table.rows, table.columns) == (tuple(expected.index), tuple(expected.columns)), path.name
        np.testing.assert_allclose(table.values, expected.to_numpy(), rtol=1e-13)


@pytest.mark.parametrize(("stem", "separator"), [("bcl6/D2C1_{}.tsv", "\t"), ("als/D7C3_{}.csv", ",")])
def test_real_headerless_lists(shared_data, stem, separator):
    gold_path, prediction_path = (
        shared_data / "dream" / stem.format(n) for n in ("goldstandard", "template")
    )
    gold = read_table(gold_path)
    for path, table in [
        (gold_path, gold),
        (prediction_path, read_prediction(prediction_path, template_of(gold, False))),
    ]:
        lines = [line.split(separator) for line in path.read_text().splitlines()]
        assert cells_of(table) == {(name, "value"): float(value) for name, value in lines}


@pytest.mark.parametrize("name", [f"Size{size}_{number}" for size in (10, 100) for number in range(1, 6)])
def test_real_edge_lists(shared_data, name):
    folder = shared_data / "dream" / "networks"
    gold = read_table(folder / f"DREAM4_GoldStandard_InSilico_{name}.tsv")
    assert gold.listed.sum() == len(gold.rows) * (len(gold.rows) - 1)
    path = folder / f"DREAM4_Example_InSilico_{name}.txt"
    edges = {(a, b): float(value) for a, b, value in map(str.split, path.read_text().splitlines())}
    prediction = read_prediction(path, template_of(gold, unlisted_zero=True))
    assert cells_of(prediction) == pytest.approx(dict.fromkeys(cells_of(gold), 0) | edges, rel=0, abs=1e-300)
