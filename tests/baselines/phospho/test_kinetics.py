from itertools import product

import numpy as np
import pytest

from heldout_baselines.phospho.heatmaps import certainty_heatmaps, kinetics_heatmap
from heldout_baselines.phospho.kinetics import STATES, kinetics_labels, states, study_kinetics
from heldout_scoring.errors import InvalidInput
from heldout_scoring.table import Table
from tests.baselines.phospho.helpers import one_protein


def test_labels_are_the_papers_table_2():
    early, both, late, inactive = (5, 0), (5, -5), (0, 5), (1, 3)
    cases = np.array(list(product((early, both, late, inactive), repeat=2)))
    rat, human = (
        one_protein(*({f"s{i}": level for i, level in enumerate(time)} for time in cases[:, species].T))
        for species in (0, 1)
    )
    table_2 = [[0, 0, 1, 2], [0, 0, 1, 2], [-1, -1, 0, 2], [-2, -2, -2, 0]]
    assert kinetics_labels(rat, human).values.reshape(4, 4).tolist() == table_2


def test_longer_time_courses_are_halved():
    course = one_protein({"A": 9, "B": 0, "C": 0}, {"A": 0, "B": 9, "C": 0}, {"A": 9, "B": 0, "C": 9})
    assert [STATES[state] for state in states(course).ravel()] == ["both", "early", "late"]


def test_test_stimuli_are_added_when_both_species_have_them(challenge):
    released = {
        name.replace("rat", "human"): file for name, file in challenge.files.items() if "rat_test" in name
    }
    assert len(study_kinetics(challenge.files).columns) == 26
    labels = study_kinetics(challenge.files | released, source="rat")
    assert labels.values.any(axis=0).reshape(2, 26).any(axis=1).tolist() == [True, False]


def test_kinetics_heatmap_groups_like_stimuli_and_drops_quiet_ones():
    labels = Table(("P", "Q"), tuple("abcde"), np.array([[2.0, -2, 0, 2, -2], [2, -1, 0, 1, -2]]))
    axes = kinetics_heatmap(labels, ("rat", "human")).draw().axes[-1]
    names = [tick.get_text() for tick in axes.get_yticklabels()]
    assert {frozenset(names[:2]), frozenset(names[2:])} == {frozenset("ad"), frozenset("be")}
    proteins = [tick.get_text() for tick in axes.get_xticklabels()]
    assert np.array_equal(axes.images[0].get_array(), labels.select(proteins, names).values.T)
    with pytest.raises(InvalidInput, match="nothing to draw"):
        kinetics_heatmap(labels.select(["P"], ["c"]), ("rat", "human"))


def test_names_stay_text_in_figures():
    table = Table((r"$\x$",), ("<b>",), np.ones((1, 1)))
    for chart in (certainty_heatmaps({"one": table}), kinetics_heatmap(table, ("rat", "human"))):
        svg = chart.render().decode()
        assert r"$\x$" in svg
        assert "&lt;b&gt;" in svg
