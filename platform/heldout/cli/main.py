"""The `heldout` command. Command modules import what is heavy only when they run."""

from typing import Any

import click

from heldout.cli.analyze import analyze
from heldout.cli.challenge import challenge
from heldout.cli.combine import combine
from heldout.cli.design import design
from heldout.cli.operating import backup, operator, prune, restore
from heldout.cli.phospho import phospho
from heldout.cli.proteomics import proteomics
from heldout.cli.remote import download, leaderboard, login, status, submit
from heldout.cli.score import score
from heldout.cli.serve import demo, serve
from heldout.cli.verify import verify
from heldout.cli.workers import sweep, worker
from heldout_scoring.errors import InvalidInput


class BadInput(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InvalidInput, OSError) as error:
            raise BadInput(str(error)) from error


SITE = [demo, serve, worker, sweep, operator, backup, restore, prune]
REMOTE = [login, submit, status, leaderboard, download]


@click.group(
    cls=Commands,
    commands=[*SITE, challenge, score, analyze, design, combine, verify, *REMOTE],
)
@click.version_option(package_name="heldout")
def cli() -> None:
    """Score, test and host scientific prediction challenges."""


@cli.group(commands=[phospho, proteomics])
def baseline() -> None:
    """Fit a reference baseline and write its prediction."""
