from django.apps import AppConfig


class ResultsConfig(AppConfig):
    name = "heldout.results"

    def ready(self) -> None:
        from heldout.results import report_files  # noqa: F401 (it connects a signal)
