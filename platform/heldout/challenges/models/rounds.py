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

    # The name of the round, in what `of_round` gives.
    round = ""

    class Meta:
        abstract = True

    def of_round(self, name: str) -> Self:
        """This evaluation with a round's gold and split in place of its own. Never save the result.

        It keeps its primary key and its scoring, so whatever takes an evaluation works on a round too.
        """
        if not name:
            return self
        view = copy(self)
        vars(view).update(self.rounds[name], round=name)
        return view

    def views(self) -> list[Self]:
        """As the task's own cases see it, and then as each round does."""
        return [self, *map(self.of_round, sorted(self.rounds))]

    def round_change(self, name: str, **fields: object) -> None:
        """Sets a round's fields or, with no name, its own. Only for an evaluation that is not saved yet."""
        if name:
            self.rounds = self.rounds | {name: self.rounds[name] | fields}
        else:
            vars(self).update(fields)

    def round_files(self) -> list[str]:
        return [gold[name] for gold in self.rounds.values() for name in ("gold_file", "table")]
