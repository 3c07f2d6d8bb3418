from typing import Any

from django.apps import AppConfig


class SubmissionsConfig(AppConfig):
    name = "heldout.submissions"

    def ready(self) -> None:
        from heldout.challenges.refresh import scoring_changed

        scoring_changed.connect(_baselines_refit)


def _baselines_refit(before: Any, after: Any, **_: Any) -> None:
    """The services are imported late, so that starting Django does not wait for them."""
    from heldout.submissions.baselines import baselines_refit

    baselines_refit(before=before, after=after)
