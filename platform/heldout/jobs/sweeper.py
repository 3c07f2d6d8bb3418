"""The periodic sweep. It is a loop and not a message, so neither a backlog nor a lost broker holds it up."""

import logging
import threading
from pathlib import Path

from django.db import InterfaceError, OperationalError, close_old_connections

from heldout.jobs import runner

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 1


def sweep_forever(*, sooner: threading.Event | None = None, alive_file: Path | None = None) -> None:
    sooner = sooner or threading.Event()
    while True:
        sooner.clear()
        try:
            close_old_connections()
            runner.sweep()
            if alive_file:
                alive_file.touch()
        except (OperationalError, InterfaceError) as error:
            logger.warning("The sweep cannot reach the database: %s", error)
        except Exception:
            logger.exception("The sweep failed.")
        sooner.wait(SWEEP_SECONDS)
