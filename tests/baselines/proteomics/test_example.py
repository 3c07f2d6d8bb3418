from pathlib import Path

import pytest
from click.testing import CliRunner

from examples.proteogenomics import build
from heldout.archive.sources import Folder
from heldout.archive.spec_file import spec_read
from heldout_scoring.reading import read_table


@pytest.fixture(scope="module")
def example(shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("proteogenomics")
    result = CliRunner().invoke(build.main, [str(shared_data / "cptac"), str(folder)])
    assert result.exit_code == 0, result.output
    text = Path(build.__file__).with_name("challenge.yaml").read_bytes()
    return folder, spec_read(text, Folder(folder), aliases=True)


def test_no_data_file_of_any_task_measures_the_proteins_of_a_gold_sample(example):
    folder, spec = example
    measured = {
        (task.slug, data.role): set(read_table(folder / data.file).columns)
        for task in spec.tasks
        for data in task.data
        if data.role not in ("mrna", "cna", "tfs")
    }

    for task in spec.tasks:
        tested = set(read_table(folder / task.gold).columns)
        holders = [source for source, samples in measured.items() if samples & tested]
        assert holders == ([(task.slug, "protein")] if "phosphosites" in task.slug else [])
        assert all((folder / data.file).is_file() for data in task.data)
