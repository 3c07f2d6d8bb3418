"""Before a challenge opens: what its gold standard, and each part of it, can tell apart."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.special import expit

from heldout_scoring.errors import InvalidInput
from heldout_scoring.gold import Gold
from heldout_scoring.inference.significance import Student, deviation_of, notices
from heldout_scoring.metrics.trial import Trial
from heldout_scoring.plan import Plan
from heldout_scoring.resampling import DESIGN, bootstrap
from heldout_scoring.results import Design, PartDesign
from heldout_scoring.scorer import Task, task_for
from heldout_scoring.secrecy.split import Split
from heldout_scoring.table import Floats

POWER = 0.8
RESAMPLES = 400
# Simulated pairs of teams: as many as hold about this many cells, within the limits.
CELL_BUDGET, MAX_PAIRS = 500_000, 30
# A part is too small if it cannot detect this share of the way from chance to a perfect score.
COARSE = 0.25


def check_design(gold: Gold, split: Split | None, plan: Plan) -> Design:
    """Raises InvalidInput if a part cannot be scored at all."""
    task = task_for(gold, plan)
    tasks = {"all": task}
    names: tuple[Literal["live", "final"], ...] = ("live", "final")
    if split:
        for name in names:
            part = split.part(gold, name)
            try:
                tasks[name] = Task(part, task.plan)
            except InvalidInput as error:
                raise InvalidInput(f"The {name} part cannot be scored. {error}") from error
    parts = {name: _describe(part) for name, part in tasks.items()}
    skill_range = _skill_range(task)
    advise_blind, advice = _advise(parts, skill_range)
    return Design(
        parts=parts,
        metrics=list(task.plan.metrics),
        alpha=task.plan.alpha,
        power=POWER,
        skill_range=skill_range,
        advise_blind=advise_blind,
        advice=advice,
        notices=[
            f"{_PART_LABELS[name]}: {notice}" for name, part in tasks.items() for notice in notices(part)
        ],
    )


_PART_LABELS = {"all": "Whole gold", "live": "Live part", "final": "Final part"}


def _advise(parts: dict[str, PartDesign], skill_range: float) -> tuple[bool, str]:
    whole = parts["all"]["detectable_difference"]
    span = f"Chance and a perfect score are {skill_range:.3g} apart."
    if "final" in parts:
        final = parts["final"]["detectable_difference"]
        facts = (
            f"The final part can detect a difference in total of {final:.2g}; the whole gold, {whole:.2g}."
        )
        blind = final >= COARSE * skill_range
        advice = (
            "This split leaves too little: run the challenge blind." if blind else "The split leaves enough."
        )
    else:
        facts = f"The whole gold can detect a difference in total of {whole:.2g}."
        # Half of the units would widen it by at least the square root of 2.
        blind = whole * 2**0.5 >= COARSE * skill_range
        advice = (
            "A split would leave too little: keep the challenge blind."
            if blind
            else "There is room for a split."
        )
    return blind, f"{facts} {span} {advice}"


def _describe(task: Task) -> PartDesign:
    student = Student.of(task)
    brief = Task(Gold(task.kind, task.table), replace(task.plan, resamples=RESAMPLES))
    rng = np.random.default_rng([task.plan.seed, DESIGN])
    deviations = []
    for _ in range(np.clip(CELL_BUDGET // task.cells, 1, MAX_PAIRS)):
        trials = (Trial(brief.by_unit, brief.arrange(team)) for team in _two_teams(task, rng))
        first, second = (brief.total(bootstrap(brief, trial)) for trial in trials)
        deviations.append(deviation_of(np.nan_to_num(first - second)))
    error = student.error_factor * np.mean(deviations)
    detectable = (student.quantile(1 - student.alpha / 2) + student.quantile(POWER)) * error
    positives = task.positives
    return PartDesign(
        rows=len(task.table.rows),
        columns=len(task.table.columns),
        cells=task.cells,
        positives=positives,
        positive_share=positives and positives / task.cells,
        units_with_positives=positives and int(np.count_nonzero(task.by_unit.filled.any(axis=0))),
        unit=task.unit,
        units=task.units,
        degrees_of_freedom=student.degrees_of_freedom,
        detectable_difference=float(detectable),
    )


def _two_teams(task: Task, rng: np.random.Generator) -> Floats:
    """Two fair teams (AUROC near 0.85, or r near 0.5).

    Half of a team's error variance is common to both, and a fifth is shared within a resampling unit.
    """
    gold = task.truth.filled
    units = task.spread(np.arange(task.units))
    noise = (
        0.8**0.5 * rng.normal(size=(3, *gold.shape)) + 0.2**0.5 * rng.normal(size=(3, task.units))[:, units]
    )
    errors = (noise[0] + noise[1:]) / 2**0.5
    if task.kind == "certainty":
        return expit(1.5 * gold + errors - 1.25)
    level = _level(task)
    axis = 1 if any(metric.per_row for metric in task.metrics) else None
    signal = (gold - level) * task.truth.observed
    scale = np.sqrt(np.mean(signal**2, axis, where=task.truth.observed, keepdims=True))
    return level + (signal + 3**0.5 * scale * errors) / 4


def _level(task: Task) -> Floats:
    """The best prediction without skill: the gold's mean, by row for the per-row metrics."""
    axis = 1 if any(metric.per_row for metric in task.metrics) else None
    return np.nanmean(task.truth.values, axis, keepdims=True)


def _skill_range(task: Task) -> float:
    gold = task.truth.filled
    perfect, chance = (
        task.total(task.point(values)) for values in (gold, np.broadcast_to(_level(task), gold.shape))
    )
    return float(abs(perfect - chance))
