"""Keeps the database's tables at this version's."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from heldout_scoring.errors import InvalidInput

# Any number that no other user of the database locks.
ADVISORY_LOCK = int.from_bytes(b"heldout")


def schema_is_current() -> bool:
    executor = _known_migrations()
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def schema_update() -> None:
    with schema_locked():
        _known_migrations()
        call_command("migrate", verbosity=0)


def _known_migrations() -> MigrationExecutor:
    """Django itself would go on with a database that has migrations which it does not know."""
    executor = MigrationExecutor(connection)
    loader = executor.loader
    replaced = {key for migration in loader.replacements.values() for key in migration.replaces}
    unknown = loader.applied_migrations.keys() - loader.disk_migrations.keys() - replaced
    if any(app in loader.migrated_apps for app, _ in unknown):
        raise InvalidInput("A later version of Heldout has upgraded this database. Install that version.")
    return executor


@contextmanager
def schema_locked() -> Iterator[None]:
    """One process at a time may change the tables, on whichever host."""
    if connection.vendor == "sqlite":
        with FileLock(settings.DATA_DIR / "migrate.lock"):
            yield
        return
    limits = connection.settings_dict["LIMITS"]
    connection.close()
    connection.settings_dict["LIMITS"] = limits | {"lock_timeout": "0"}
    # In a transaction on a connection of its own, since a pooler would lend a session's lock to others.
    holder = connection.copy()
    try:
        holder.set_autocommit(False)
        with holder.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [ADVISORY_LOCK])
        yield
    finally:
        holder.close()
        connection.close()
        connection.settings_dict["LIMITS"] = limits
