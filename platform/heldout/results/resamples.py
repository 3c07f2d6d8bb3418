"""A board's members as the scoring library's entries, each with its stored resamples."""

import threading
from collections.abc import Mapping
from functools import partial

from cachetools import LRUCache

from heldout.challenges.gold import gold_of
from heldout.challenges.models import Evaluation
from heldout.results.models import Resample, Score
from heldout.results.snapshots import Member
from heldout.storage import table_read
from heldout_scoring import results
from heldout_scoring.analysis import Entry, analyze
from heldout_scoring.resampling import Resampled

RESAMPLE_CACHE_BYTES = 384 * 2**20

# A score's id, and the name of its prediction in the file store.
Key = tuple[int, str]

_cache: LRUCache[Key, bytes] = LRUCache(RESAMPLE_CACHE_BYTES, getsizeof=len)
_cache_lock = threading.Lock()


def board_entries(evaluation: Evaluation, part: str, members: Mapping[str, Member]) -> list[Entry]:
    return _entries(members, _keys(evaluation, part, members))


def board_analyze(evaluation: Evaluation, part: str, members: Mapping[str, Member]) -> results.Analysis:
    """Resamples only the members that are new to the board, and stores their draws."""
    keys = _keys(evaluation, part, members)

    def store(entry: Entry, resampled: Resampled) -> None:
        key, data = keys[entry.name], resampled.to_bytes()
        row = Resample(score_id=key[0], data=data)
        Resample.objects.bulk_create(
            [row], update_conflicts=True, unique_fields=["score"], update_fields=["data"]
        )
        with _cache_lock:
            _cache[key] = data

    return analyze(gold_of(evaluation, part), _entries(members, keys), evaluation.plan, on_resampled=store)


def _keys(evaluation: Evaluation, part: str, members: Mapping[str, Member]) -> dict[str, Key]:
    submissions = [member["submission"] for member in members.values()]
    scores = Score.objects.filter(evaluation=evaluation, part=part, submission__in=submissions)
    keys = {
        pk: (score, table) for pk, score, table in scores.values_list("submission", "pk", "submission__table")
    }
    return {name: keys[member["submission"]] for name, member in members.items()}


def _entries(members: Mapping[str, Member], keys: Mapping[str, Key]) -> list[Entry]:
    return [
        Entry(
            name, partial(table_read, key[1]), "team" if members[name]["team"] else "baseline", _stored(key)
        )
        for name, key in keys.items()
    ]


def _stored(key: Key) -> Resampled | None:
    with _cache_lock:
        data = _cache.get(key)
    if data is None and (row := Resample.objects.filter(score=key[0]).first()):
        with _cache_lock:
            data = _cache[key] = bytes(row.data)
    return Resampled.from_bytes(data) if data else None
