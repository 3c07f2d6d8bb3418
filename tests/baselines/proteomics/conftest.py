import pytest

from heldout_baselines.proteomics.cohort import Cohort
from heldout_baselines.proteomics.simulate import simulate_cohort


@pytest.fixture(scope="session")
def simulated():
    return simulate_cohort(0)


@pytest.fixture(scope="session")
def files(simulated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    for role, content in simulated.files.items():
        (folder / f"{role}.tsv").write_bytes(content)
    return {role: folder / f"{role}.tsv" for role in simulated.files}


@pytest.fixture(scope="session")
def cohort(files):
    return Cohort.read(files)


@pytest.fixture(scope="session")
def tfs(files):
    return files["tfs"].read_text().split()
