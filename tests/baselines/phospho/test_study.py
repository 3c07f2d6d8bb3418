import numpy as np
import pytest

from heldout_baselines.phospho.simulate import simulate_challenge
from heldout_baselines.phospho.study import find_files, read_responses, read_study
from heldout_scoring.errors import InvalidInput
from heldout_scoring.reading import read_table
from heldout_scoring.writing import write_table
from tests.baselines.phospho.helpers import one_protein


def test_level_is_the_median_less_the_batchs_controls_at_the_strongest_time():
    controls = {"DME_rep1_batch1": 0, "DME_rep2_batch1": 2, "DME_rep1_batch2": 10}
    responses = one_protein(
        {"A_rep1_batch1": 4, "A_rep2_batch1": 5, "A_rep3_batch1": 90, "B_c_rep1_batch2": 12} | controls,
        {"A_rep1_batch1": 2, "A_rep2_batch1": 2, "A_rep3_batch1": 2, "B_c_rep1_batch2": 3} | controls,
    )
    assert responses.stimuli == ("A", "B_c")
    assert responses.levels.tolist() == [[4], [-7]]
    assert responses.notices == ()


def test_batch_without_controls_uses_all_controls_and_says_so():
    responses = one_protein({"A_batch3": 9, "DME_batch1": 1, "dme_batch2": 3})
    assert responses.levels.tolist() == [[7]]
    assert "Batch 3" in responses.notices[0]


def test_missing_replicates_are_skipped_and_missing_levels_are_reported():
    responses = one_protein({"A_rep1": 4, "A_rep2": np.nan, "A_rep3": 6, "B_rep1": 1}, {"A_rep2": 7})
    assert responses.medians.tolist() == [[[5, 7]], [[1, 0]]]
    assert "No controls" in responses.notices[0]
    assert "no response: 1" in responses.notices[1]


def test_columns_with_the_same_plain_name_are_replicates():
    files = {"Phospho_5_rat_train.txt": b"id\tA\tA\tA\tDME\tDME\nP\t4\t5\t9\t0\t2\n"}
    assert read_responses(files, "rat", "train").levels.tolist() == [[4]]
    with pytest.raises(InvalidInput, match="same replicate twice"):
        read_responses({"Phospho_5_rat_train.txt": b"id\tA_rep1\tA_rep1\nP\t4\t5\n"}, "rat", "train")


def test_times_are_in_order_whatever_their_units():
    files = {f"Phospho_{time}_rat_train.txt": b"id\tA\nP\t1\n" for time in ("2h", "25", "5min", "30s")}
    assert read_responses(files, "rat", "train").times == ("30s", "5min", "25", "2h")


def test_order_of_rows_and_columns_changes_no_level(challenge, study):
    def reverse(content):
        table = read_table(content)
        return write_table(table.select(table.rows[::-1], table.columns[::-1]))

    reversed_names = ("Phospho_5_human_train.txt", "Phospho_25_rat_train.txt")
    other = read_study(challenge.files | {name: reverse(challenge.files[name]) for name in reversed_names})
    np.testing.assert_allclose(other.source.levels, study.source.levels)
    np.testing.assert_allclose(other.target.levels, study.target.levels)


def test_targets_test_files_are_refused_or_left_unopened(challenge, tmp_path):
    files = challenge.files | {"Phospho_5_human_test.txt": tmp_path / "absent"}
    with pytest.raises(InvalidInput, match="holds the answers"):
        read_study(files)
    assert read_study(files, source="Rat").species == ("rat", "human")


@pytest.mark.parametrize(
    ("dropped", "message"),
    [
        ("human", "two species"),
        ("test", "No species has test files"),
        ("25_rat_test", "time point 25 of rat needs both"),
        ("25_rat_train", "time point 25 of rat needs both"),
        ("GEx_rat_test", "GEx_rat_test.txt"),
    ],
)
def test_absent_files_are_named(challenge, dropped, message):
    with pytest.raises(InvalidInput, match=message):
        read_study(
            {name: file for name, file in challenge.files.items() if dropped not in name}, expression=True
        )


def test_fault_names_its_file(challenge):
    with pytest.raises(InvalidInput, match=r"Phospho_5_rat_test\.txt"):
        read_study(challenge.files | {"Phospho_5_rat_test.txt": b"id\tA\tB\nP\t1\thigh\nQ\t1\t2\n"})


def test_two_different_files_with_one_name_are_refused(tmp_path):
    for folder in ("old", "new"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "Phospho_5_rat_train.txt").write_text(folder)
    with pytest.raises(InvalidInput, match="differ"):
        find_files(tmp_path)


@pytest.mark.parametrize("seed", range(5))
def test_simulation_resembles_improver_and_withholds_the_answers(seed):
    challenge = simulate_challenge(seed)
    positive = challenge.gold.values > 3
    assert positive.shape == (16, 26)
    assert 25 <= positive.sum() <= 40
    assert 5 <= positive.any(axis=0).sum() <= 12
    assert not [name for name in challenge.files if "human_test" in name]


def test_simulation_follows_its_seed(challenge):
    assert simulate_challenge(1).files == challenge.files != simulate_challenge(2).files
