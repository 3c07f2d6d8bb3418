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
from heldout_scoring.analysis import Entry
from heldout_scoring.resampling import Resampled, resample
from heldout_scoring.results import Role

RESAMPLE_CACHE_BYTES = 384 * 2**20

_resamples: LRUCache[tuple[str, int], bytes] = LRUCache(RESAMPLE_CACHE_BYTES, getsizeof=len)
_resamples_lock = threading.Lock()


def board_entries(evaluation: Evaluation, part: str, members: Mapping[str, Member]) -> list[Entry]:
    """Only members without stored resamples are resampled."""
    scores = Score.objects.filter(
        evaluation=evaluation, part=part, submission__in=[member["submission"] for member in members.values()]
    )
    rows = {row[0]: row[1:] for row in scores.values_list("submission", "pk", "submission__table")}
    entries = []
    for name, member in members.items():
        score_id, table = rows[member["submission"]]
        resampled = Resampled.from_bytes(_resample_bytes(evaluation, part, score_id, table))
        role: Role = "baseline" if member["team"] is None else "team"
        entries.append(Entry(name, partial(table_read, table), role, resampled))
    return entries


def _resample_bytes(evaluation: Evaluation, part: str, score_id: int, table: str) -> bytes:
    with _resamples_lock:
        data = _resamples.get((table, score_id))
    if data is None:
        if stored := Resample.objects.filter(score=score_id).first():
            data = bytes(stored.data)
        else:
            data = resample(gold_of(evaluation, part), table_read(table), evaluation.plan).to_bytes()
            Resample.objects.bulk_create([Resample(score_id=score_id, data=data)], ignore_conflicts=True)
        with _resamples_lock:
            _resamples[table, score_id] = data
    return data
