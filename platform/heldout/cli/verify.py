"""`heldout verify`: check a report against its own manifest and inputs."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from heldout.cli import offline

LISTED_FAULTS = 25


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every difference.")
def verify(folder: Path, as_json: bool) -> None:
    """Check a report's files, and recompute every number from the gold and entries that it includes.

    Exits with 1 if anything differs.
    """
    from heldout_scoring.display.words import count
    from heldout_scoring.report.verification import verify_report

    with offline.progress_bar("Recomputing") as progress:
        result = verify_report(folder, progress)
    offline.tell(result.notices)
    if as_json:
        click.echo(json.dumps({"passed": not result.faults, **asdict(result)}))
    elif result.faults:
        click.echo("\n".join(result.faults[:LISTED_FAULTS]))
        rest = " --json lists them all." if len(result.faults) > LISTED_FAULTS else ""
        click.echo(f"Failed: {count(len(result.faults), 'difference')}.{rest}")
    else:
        numbers = f", and {count(result.numbers, 'number')} came out the same" if result.numbers else ""
        click.echo(f"Passed: {count(result.files, 'file')} match their checksums{numbers}.")
    if result.faults:
        raise SystemExit(1)
