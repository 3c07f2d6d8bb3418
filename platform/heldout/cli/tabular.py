"""`heldout baseline tabular`: a reference prediction for any task with features and training answers."""

from pathlib import Path

import click

from heldout.cli.offline import (
    FILE,
    check_output,
    json_option,
    prediction_output_option,
    print_json,
    progress_bar,
    tell,
)
from heldout_baselines.tabular.catalogue import DESCRIPTIONS, ROLES

_METHOD_LIST = "\b\nMethods:\n" + "\n".join(f"  {name:9} {text}" for name, text in DESCRIPTIONS.items())


@click.command(epilog=_METHOD_LIST)
@click.argument("method", type=click.Choice(list(DESCRIPTIONS)), metavar="METHOD")
@click.option("--task", "task_file", type=FILE, required=True, help="The task file. Its gold is never read.")
@click.option("--features", type=FILE, help=ROLES["features"])
@click.option("--train", type=FILE, required=True, help=ROLES["train"])
@click.option(
    "--template", type=FILE, help="The cases to predict.  [default: those with features and no answer]"
)
@prediction_output_option
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True, help="Seed of all draws."
)
@json_option
def tabular(
    method: str,
    task_file: Path,
    features: Path | None,
    train: Path,
    template: Path | None,
    output: Path,
    seed: int,
    as_json: bool,
) -> None:
    """Learn from a table of features and one of training answers, for a task of any kind."""
    from threadpoolctl import threadpool_limits

    from heldout_baselines.method import Assignment
    from heldout_baselines.tabular.run import run
    from heldout_scoring.task_file import load_task
    from heldout_scoring.writing import write_table

    task = load_task(task_file)
    given = {"features": features, "train": train, "template": template}
    files = {role: path for role, path in given.items() if path}
    gold = [task.gold] if task.gold and task.gold.exists() else []
    check_output(output, [task_file, *files.values(), *gold])
    # With one thread, a seed gives the same prediction here as on a site.
    with progress_bar(f"Fitting {method}") as progress, threadpool_limits(1):
        prediction = run(method, Assignment(files, task.scoring, seed=seed), progress)
    output.write_bytes(write_table(prediction))

    tell(prediction.notices)
    rows, columns = prediction.values.shape
    if as_json:
        print_json({"method": method, "rows": rows, "columns": columns})
    else:
        click.echo(f"Wrote a prediction of {rows:,} by {columns:,} to {output}.")
