"""`heldout baseline proteomics`: predict protein or phosphosite abundances."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from heldout.cli.offline import (
    FILE,
    check_output,
    figure,
    json_option,
    prediction_output_option,
    print_json,
    progress_bar,
    protect_inputs,
    tell,
)
from heldout_baselines.proteomics.catalogue import DESCRIPTIONS, ROLES
from heldout_scoring.errors import Fault, InvalidInput

_METHOD_LIST = "\b\nMethods:\n" + "\n".join(f"  {name:14} {text}" for name, text in DESCRIPTIONS.items())


def _file_options(command: Callable[..., None]) -> Callable[..., None]:
    for role, text in reversed(ROLES.items()):
        flag = "--" + role.replace("_", "-")
        command = click.option(flag, type=FILE, required=role == "target", help=text)(command)
    return command


@click.command(epilog=_METHOD_LIST)
@click.argument("method", type=click.Choice(list(DESCRIPTIONS)), metavar="METHOD")
@_file_options
@prediction_output_option
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True, help="Seed of all splits."
)
@click.option("--models", type=click.IntRange(min=5), help="Fold models per target (ardigen).  [default: 60]")
@click.option(
    "--barrier", type=float, help="The gain that a further feature needs (ardigen).  [default: 0.06]"
)
@click.option(
    "--holdout", default=0.2, show_default=True, help="The share of samples kept for the holdout score."
)
@click.option(
    "--report",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    help="A folder for each target's holdout score, chosen features or weights, and the splines.",
)
@json_option
def proteomics(
    method: str, output: Path, seed: int, holdout: float, report: Path | None, as_json: bool, **options: Any
) -> None:
    """Predict every row of the target, for each sample that has features and is not in the target.

    Tables have genes or phosphosites as rows, and samples as columns.
    """
    from heldout_baselines.proteomics.run import run
    from heldout_scoring.writing import write_table

    files = {role: options[role] for role in ROLES if options[role]}
    settings = {name: options[name] for name in ("models", "barrier") if options[name] is not None}
    if settings and method != "ardigen":
        raise InvalidInput(Fault("Only ardigen takes --models and --barrier."))
    check_output(output, files.values())
    if report:
        from heldout_baselines.proteomics.report import REPORT_FILES, write_model_report

        outputs = [report / name for name in REPORT_FILES]
        protect_inputs(outputs, files.values())
        if output.resolve() in map(Path.resolve, outputs):
            raise InvalidInput(
                Fault(f"The report would overwrite {output}.", "Give the prediction another name.")
            )

    with progress_bar(f"Fitting {method}") as progress:
        result = run(method, files, seed, progress, holdout=holdout, **settings)
    output.write_bytes(write_table(result.prediction))
    if report:
        write_model_report(report, result.estimator)

    tell(result.notices)
    targets, samples = result.prediction.values.shape
    score = None if math.isnan(result.estimator.holdout_score_) else result.estimator.holdout_score_
    if as_json:
        print_json({"method": method, "targets": targets, "samples": samples, "holdout_score": score})
        return
    click.echo(f"Wrote {targets:,} targets by {samples:,} samples to {output}.")
    if score is not None:
        click.echo(f"Holdout score (mean Pearson's r per target): {figure(score)}")
