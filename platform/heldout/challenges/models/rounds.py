"""What an evaluation holds for the rounds that have their own cases."""

from copy import copy
from typing import Self, TypedDict

from django.db import models


class RoundGold(TypedDict):
    """A round's values for the evaluation's fields of the same names."""

    gold_name: str
    gold_file: str
    table: str
    split: dict | None
    awaited: bool


class WithRounds(models.Model):
    # Whether the gold is still to come. Until then its files are the template, with ids and no values.
    awaited = models.BooleanField(default=False)
    # A RoundGold by the name of each round.
    rounds = models.JSONField(default=dict, blank=True)

    class Meta:
        abstract = True

    def of_round(self, name: str) -> Self:
        """This evaluation with a round's gold and split in place of its own. Never save the result.

        It keeps its primary key and its scoring, so whatever takes an evaluation works on a round too.
        """
        if not name:
            return self
        view = copy(self)
        vars(view).update(self.rounds[name])
        return view

    def round_files(self) -> list[str]:
        return [gold[name] for gold in self.rounds.values() for name in ("gold_file", "table")]
