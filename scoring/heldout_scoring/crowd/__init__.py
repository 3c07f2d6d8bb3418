"""The crowd: the teams' predictions merged into one."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO, Literal, get_args

import numpy as np

from heldout_scoring.gold import Gold
from heldout_scoring.plan import Plan
from heldout_scoring.rowwise import midranks, standardize_rows
from heldout_scoring.sampling.draws import blocks
from heldout_scoring.scorer import Task, task_for
from heldout_scoring.table import Floats, Table

Method = Literal["mean", "median", "rank_mean"]
METHODS: tuple[Method, ...] = get_args(Method)

MIN_MEMBERS = 3
IN_MEMORY_BYTES = 1 << 26
POOLED_VALUES = 1 << 22


class Crowd:
    """A running mean of aligned predictions. With a store, it keeps them for the other merges too.

    Where `row_pearson` ranks, a row's level and scale are arbitrary, so members are standardized by row.
    The merged rows get the members' median level and scale back, which keeps the errors meaningful.
    """

    def __init__(self, task: Task, store: IO[bytes] | None = None) -> None:
        self.task, self.size = task, 0
        self._by_row = "row_pearson" in task.plan.metrics
        self._store = store
        self._sum = np.zeros(task.truth.values.shape)
        self._row_frames: list[Floats] = []
        self._frame: Floats | None = None

    def add(self, values: Floats) -> None:
        if self._by_row:
            level, standard = values.mean(axis=1), standardize_rows(values)
            scale = np.einsum("rc,rc->r", values - level[:, None], standard) / values.shape[1]
            self._row_frames.append(np.array([level, scale]))
            values, self._frame = standard, None
        self._sum += values
        self.size += 1
        if self._store:
            self._store.write(values.tobytes())

    def member(self, index: int) -> Floats:
        return self._read(index, slice(0, self._sum.size)).reshape(self._sum.shape)

    def restore(self, merged: Floats) -> Floats:
        """Turn a merge of members back into a prediction."""
        if not self._by_row:
            return merged
        if self._frame is None:
            self._frame = np.median(self._row_frames, axis=0)
            widest = np.max(self._row_frames, axis=0)[1]
            self._frame[1] = np.where(self._frame[1] > 0, self._frame[1], widest)
        return self._frame[0, :, None] + self._frame[1, :, None] * merged

    def merge(self, method: Method) -> Floats:
        if method == "mean":
            return self.restore(self._sum / self.size)
        return self.restore(self._median() if method == "median" else self._rank_mean())

    def _median(self) -> Floats:
        middle = [(self.size - 1) // 2, self.size // 2]
        medians = [
            np.sort(np.stack([self._read(i, cells) for i in range(self.size)], axis=1))[:, middle].mean(
                axis=1
            )
            for cells in blocks(self._sum.size, self.size, POOLED_VALUES)
        ]
        return np.concatenate(medians).reshape(self._sum.shape)

    def _rank_mean(self) -> Floats:
        """Cells in the order of their mean rank take the members' pooled values, so 0.5 keeps its meaning."""
        if self._by_row:
            return standardize_rows(sum((midranks(self.member(i)) for i in range(self.size)), 0 * self._sum))
        cells = self._sum.size
        kept = np.linspace(0, cells - 1, min(cells, max(2, POOLED_VALUES // self.size))).round().astype(int)
        ranks, pooled = np.zeros(cells), []
        for index in range(self.size):
            values = self.member(index).ravel()
            ranks += midranks(values)
            pooled.append(np.sort(values)[kept])
        # Other values than certainties have no bounds, so one team's scale would fill the ends of the pool.
        pool = np.sort(np.concatenate(pooled)) if self.task.kind == "certainty" else np.median(pooled, axis=0)
        places = (midranks(ranks) - 0.5) / cells * len(pool) - 0.5
        return np.interp(places, np.arange(len(pool)), pool).reshape(self._sum.shape)

    def _read(self, index: int, cells: slice) -> Floats:
        assert self._store, "Only a crowd with a store keeps its members."
        self._store.seek(index * self._sum.nbytes + cells.start * self._sum.itemsize)
        return np.frombuffer(self._store.read((cells.stop - cells.start) * self._sum.itemsize))


@contextmanager
def gather(task: Task, *, keep_members: bool) -> Iterator[Crowd]:
    """An empty crowd. Kept members move to a temporary file when they outgrow a fixed share of memory."""
    with SpooledTemporaryFile(IN_MEMORY_BYTES) as store:
        yield Crowd(task, store if keep_members else None)


def aggregate(method: Method, gold: Gold, predictions: Iterable[Table], plan: Plan) -> Table:
    """The crowd's prediction, for the rows and columns that the gold scores."""
    task = task_for(gold, plan)
    with gather(task, keep_members=method != "mean") as crowd:
        for prediction in predictions:
            crowd.add(task.align(prediction))
        return Table(task.table.rows, task.table.columns, crowd.merge(method))
