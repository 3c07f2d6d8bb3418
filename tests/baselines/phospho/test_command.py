import json
import sys

import pytest
from click.testing import CliRunner

from heldout.cli.main import cli
from tests.baselines.phospho.helpers import needs_torch


def run(*arguments, code=0):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def phospho(*arguments, code=0):
    return run("baseline", "phospho", *arguments, code=code)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("challenge")
    phospho("simulate", folder, "--seed", 1)
    return folder


@pytest.mark.parametrize(
    "method",
    [
        "naive --time 25",
        "amg --per-protein",
        "correlated --factors 3",
        "ensemble --seed 4",
        "network --inputs source --t-test bayes --logistic 0.5 --aggregate mean",
    ],
)
def test_prediction_is_read_by_score(folder, tmp_path, method):
    phospho(*method.split(), folder, "-o", tmp_path / "p.tsv")
    scored = run(
        "score", "--gold", folder / "gold_standard.txt", "--threshold", 3, tmp_path / "p.tsv", "--json"
    )
    assert json.loads(scored.stdout)["entries"][0]["scores"]["auroc"] > 0.7


def test_absent_controls_are_reported(improver, tmp_path):
    assert "No controls" in phospho("naive", improver, "-o", tmp_path / "p.tsv").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("naive {empty} -o {empty}/p.tsv", "two species"),
        ("naive {data} -o {data}/gold_standard.txt", "one of the inputs"),
        ("kinetics {data} -o {data}/gold_standard.txt", "one of the inputs"),
        ("naive {data} -o {empty}/absent/p.tsv", "no folder"),
        ("naive {data} --time 7 -o {empty}/p.tsv", "5, 25"),
        ("lvq {data} --threshold nan -o {empty}/p.tsv", "above 0"),
        ("lvq {data} --source mouse -o {empty}/p.tsv", "human or rat"),
        ("kinetics {data} --figure {empty}/k.gif", ".svg"),
        ("heatmap {data}/gold_standard.txt -o {empty}/h.svg", "gold_standard.txt"),
        ("simulate {data}", "already holds"),
    ],
)
def test_bad_input_is_named(folder, tmp_path, arguments, message):
    words = [word.format(data=folder, empty=tmp_path) for word in arguments.split()]
    assert message in phospho(*words, code=2).stderr


@needs_torch
def test_grid_scores_every_combination(folder):
    rows = json.loads(phospho("grid", folder, "--epochs", 1, "--json").stdout)["entries"]
    assert len({(r["inputs"], r["logistic"], r["t_test"], r["aggregate"]) for r in rows}) == 4 * 27
    totals = [row["scores"]["total"] for row in rows]
    assert totals == sorted(totals, reverse=True)


def test_grid_without_torch_keeps_the_rows_that_need_none(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = phospho("grid", folder)
    assert [line.split()[0] for line in result.stdout.splitlines()[1:]] == ["source"] * 27
    assert "pip install torch" in result.stderr


@needs_torch
def test_paper_tables_match_the_teams_files_and_mark_what_is_absent(improver):
    tables = json.loads(phospho("paper", improver, "--epochs", 1, "--json").stdout)["tables"]
    assert [(table["number"], len(table["rows"])) for table in tables] == [(1, 2), (3, 4), (4, 30), (5, 4)]
    for row in tables[2]["rows"]:
        assert row["team_file"] == pytest.approx(row["paper"], abs=5.1e-5)
        assert (row["ours"] is None) == row["label"].startswith("P+GE")
    assert [row["ours"] is None for row in tables[3]["rows"]] == [True, True, False, False]
    assert "P+GE rows cannot be computed" in phospho("paper", improver, "--epochs", 1).stdout


def test_kinetics_and_heatmaps_are_written(folder, tmp_path):
    result = phospho("kinetics", folder, "-o", tmp_path / "k.tsv", "--figure", tmp_path / "k.svg", "--json")
    assert sum(label["cells"] for label in json.loads(result.stdout)["labels"]) == 416
    assert "rat only" in (tmp_path / "k.svg").read_text()
    phospho("naive", folder, "-o", tmp_path / "first.tsv")
    phospho("heatmap", tmp_path / "first.tsv", "-o", tmp_path / "h.svg")
    assert ">first<" in (tmp_path / "h.svg").read_text()
