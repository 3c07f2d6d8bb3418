"""Real and misleading files give their expected scores from a task file, or are refused with the cause."""

import json

import pytest
import yaml
from click.testing import CliRunner

from harness.real_tasks import REAL_TASKS
from heldout.cli.main import cli


@pytest.mark.parametrize("task", REAL_TASKS, ids=lambda task: task.name)
def test_a_real_task_gets_its_expected_result(shared_data, tmp_path, task):
    for name, content in zip(("gold", "prediction"), task.files(shared_data), strict=True):
        (tmp_path / name).write_bytes(content)
    (tmp_path / "task.yaml").write_text(yaml.safe_dump({"gold": "gold"} | task.settings))
    command = ["score", "--json", "--task", str(tmp_path / "task.yaml"), str(tmp_path / "prediction")]
    result = CliRunner().invoke(cli, command, catch_exceptions=False)
    if isinstance(task.expected, str):
        assert (result.exit_code, result.stdout) == (2, "")
        assert task.expected in result.stderr
        return
    assert result.exit_code == 0, result.stderr
    [entry], expected = json.loads(result.stdout)["entries"], task.scores(shared_data)
    assert {name: entry["scores"][name] for name in expected} == pytest.approx(expected, abs=1e-6)
