"""Every table of the report."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import Any

from heldout_scoring.report import words
from heldout_scoring.report.about import About
from heldout_scoring.report.sheet import Column, Sheet, Value
from heldout_scoring.report.words import level, number
from heldout_scoring.results import Analysis

Record = dict[str, Any]
COPY_KINDS = {"identical": "identical", "rescaled": "equal but for scale", "noisy": "nearly equal"}


def tables(analysis: Analysis, about: About) -> list[Sheet]:
    """Those that have any rows."""
    sheets = [
        *_board(analysis),
        *_comparisons(analysis),
        *_crowd(analysis),
        *_insights(analysis),
        *_people(analysis, about),
    ]
    return [sheet for sheet in sheets if sheet.records]


def _column(label: str, field: str, show: Callable[[Any], str] = str, *path: str, **style: bool) -> Column:
    """One value of a record: the one at `path`, or else the one called `field`."""
    return Column(label, (field,), lambda record: [_at(record, path or (field,))], show, **style)


def _at(record: Any, path: tuple[str, ...]) -> Any:
    for step in path:
        record = None if record is None else record.get(step)
    return record


def _name(label: str = "Entry", field: str = "name") -> Column:
    return _column(label, field, numeric=False, wraps=True)


def _flag(label: str, field: str) -> Column:
    return _column(label, field, lambda value: "yes" if value else "no", numeric=False)


def _range(label: str, prefix: str, show: Callable[[Any], str], *path: str) -> Column:
    def values(record: Record) -> list[Value]:
        return _at(record, path) or [None, None]

    return Column(
        label, (f"{prefix}low", f"{prefix}high"), values, lambda low, high: f"{show(low)} to {show(high)}"
    )


def _scaled(analysis: Analysis, name: str = "total") -> Callable[[float], str]:
    scale = words.score_scale(analysis, name)
    return lambda value: number(value, scale)


def _score(analysis: Analysis, name: str) -> Column:
    return _column(words.score_label(analysis, name), name, _scaled(analysis, name), "scores", name)


def _total(analysis: Analysis) -> list[Column]:
    interval = _range(f"{level(analysis)} interval", "total_", _scaled(analysis), "interval", "total")
    return [_score(analysis, "total"), interval]


def _test(analysis: Analysis, *path: str, interval: bool = True, adjusted: bool = True) -> list[Column]:
    show = _scaled(analysis)
    return [
        _column("Difference", "difference", show, *path, "difference"),
        *[_range(f"{level(analysis)} interval", "", show, *path, "interval")] * interval,
        _column("p", "p", words.p_value, *path, "p"),
        *[_column("Adjusted p", "p_adjusted", words.p_value, *path, "p_adjusted")] * adjusted,
        _column("Verdict", "verdict", str, *path, "verdict", numeric=False),
    ]


def _ranked() -> list[Column]:
    return [_column("Rank", "rank"), _name()]


def _board(analysis: Analysis) -> Iterator[Sheet]:
    entries, metrics = analysis["entries"], analysis["metrics"]
    by_mean_rank = analysis["rank_rule"] == "mean_rank"
    yield Sheet(
        "leaderboard",
        "Leaderboard",
        "Entries are ranked by the mean of their ranks in each metric." * by_mean_rank
        or f"Entries are ranked by {words.total_formula(analysis)}.",
        [
            *_ranked(),
            _column("Role", "role", numeric=False),
            *[_column("Mean rank", "mean_rank", "{:.2f}".format)] * by_mean_rank,
            *_total(analysis),
            _range("Rank interval", "rank_", str, "rank_interval"),
            _column("", "first_place_share"),
            _flag("Tied with leader", "tied_with_leader"),
            _flag("Beats random", "beats_random"),
        ],
        entries,
    )
    others = sorted(analysis["higher_is_better"].keys() - {"total", *metrics})
    everyone = [*entries, *({"name": name, **crowd} for name, crowd in words.crowds(analysis).items())]
    yield Sheet(
        "metrics",
        "Every metric",
        f"Only {words.listing([words.score_label(analysis, name) for name in metrics])} "
        f"{'counts' if len(metrics) == 1 else 'count'} towards the rank.",
        [
            *_ranked(),
            *(_score(analysis, name) for name in [*metrics, *others]),
            *(_range("", f"{name}_", str, "interval", name) for name in metrics),
        ],
        everyone,
    )
    yield Sheet(
        "random",
        "Tests against chance",
        "One-sided p-values from shuffling each prediction, after Holm's adjustment across the entries.",
        [
            *_ranked(),
            *(_column("", f"{name}_p", str, "vs_random", name, "p") for name in metrics),
            *(
                _column(
                    words.score_label(analysis, name),
                    f"{name}_p_adjusted",
                    words.p_value,
                    "vs_random",
                    name,
                    "p_adjusted",
                )
                for name in metrics
            ),
            _flag("Beats random", "beats_random"),
        ],
        everyone,
    )


def _comparisons(analysis: Analysis) -> Iterator[Sheet]:
    entries, total = analysis["entries"], words.total_name(analysis)
    yield Sheet(
        "leader",
        "Tests against the leader",
        f"Each entry's {total} minus the leader's, with two-sided p before and after Holm's adjustment.",
        [*_ranked(), *_test(analysis, "vs_leader"), _column("", "dream_bayes_factor", str, "bayes_factor")],
        entries[1:],
    )
    everyone = [*entries, *({"name": name, **crowd} for name, crowd in words.crowds(analysis).items())]
    yield Sheet(
        "baselines",
        "Tests against the baselines",
        f"Each entry's {total} minus the baseline's, with two-sided p before and after Holm's adjustment.",
        [_name(), _name("Baseline", "baseline"), *_test(analysis)],
        [
            {"name": entry["name"], "baseline": baseline, **comparison}
            for baseline in words.baselines(analysis)
            for entry in everyone
            if (comparison := _at(entry, ("vs_baseline", baseline)))
        ],
    )
    if pairs := analysis.get("pairs"):
        names = pairs["names"]
        matrices: Record = {key: value for key, value in pairs.items() if key != "names"}
        yield Sheet(
            "pairs",
            "Tests between all pairs",
            f"The first entry's {total} minus the second's. Holm's adjustment is over all pairs of the board."
            + f" These are the pairs of the top {len(names)} entries." * (len(names) < len(entries)),
            [_name("First", "first"), _name("Second", "second"), *_test(analysis, interval=False)],
            [
                {
                    "first": names[a],
                    "second": names[b],
                    **{key: matrix[a][b] for key, matrix in matrices.items()},
                }
                for a, b in combinations(range(len(names)), 2)
            ],
        )


def _crowd(analysis: Analysis) -> Iterator[Sheet]:
    show = _scaled(analysis)
    yield Sheet(
        "crowds",
        "Crowds against the best team",
        f"Each crowd's {words.total_name(analysis)}, and that minus the best team's. The best team is chosen "
        "in hindsight, which favours it.",
        [_name("Crowd"), *_total(analysis), *_test(analysis, "vs_best_team", interval=False, adjusted=False)],
        [{"name": name, **crowd} for name, crowd in words.crowds(analysis).items()],
    )
    if curves := analysis.get("crowd_curves"):
        bands = zip(curves["random_low"], curves["random_high"], strict=True)
        tops: list[float | None] = [*curves["top"]] or [None] * len(curves["sizes"])
        yield Sheet(
            "crowd-curves",
            "Crowds by size",
            f"The {words.total_name(analysis)} of the mean prediction of k teams.",
            [
                _column("k", "k"),
                _column("Top k", "top", show),
                _column("Random k", "random_mean", show),
                _range(f"{level(analysis)} of random crowds", "random_", show, "band"),
            ],
            [
                {"k": size, "top": top, "random_mean": mean, "band": band}
                for size, top, mean, band in zip(
                    curves["sizes"], tops, curves["random_mean"], bands, strict=True
                )
            ],
        )
    contributions = analysis.get("contributions", [])
    largest = max((abs(team["contribution"]) for team in contributions), default=1)
    yield Sheet(
        "contributions",
        "Contributions to the crowd",
        "How much worse the mean crowd scores without the team.",
        [_name("Team"), _column("Contribution", "contribution", lambda value: number(value, largest * 10))],
        contributions,
    )


def _insights(analysis: Analysis) -> Iterator[Sheet]:
    for axis, found in (("row", analysis.get("hard_rows")), ("column", analysis.get("hard_columns"))):
        if found:
            scale = (found["median"] or 1) if found["measure"] == "absolute_error" else 1
            yield Sheet(
                f"hard-{axis}s",
                f"The hardest {axis}s",
                f"Means over entries, for {len(found['hardest']):,} of {words.count(found['count'], axis)}.",
                [
                    _name(axis.capitalize(), "id"),
                    _column(
                        words.MEASURES[found["measure"]],
                        found["measure"],
                        partial(number, scale=scale),
                        "value",
                    ),
                    _column("Cells", "cells"),
                    *[_column("Positives", "positives")] * (found["measure"] == "wrong_calls"),
                ],
                found["hardest"],
            )
    yield Sheet(
        "near-copies",
        "Near copies",
        "Pairs of entries that are equal, or nearly so. Two teams that run the same public method can "
        "appear here, so this is a reason to look and no proof of copying.",
        [
            _name("First", "first"),
            _name("Second", "second"),
            _column("Correlation", "correlation", "{:.4f}".format),
            _column("Likeness", "kind", COPY_KINDS.__getitem__, numeric=False),
        ],
        [
            {"first": copy["names"][0], "second": copy["names"][1], **copy}
            for copy in analysis.get("near_copies", [])
        ],
    )


def _people(analysis: Analysis, about: About) -> Iterator[Sheet]:
    yield Sheet(
        "rank-shift",
        "Live and final ranks",
        "Ranks on the live leaderboard, and on the part that stayed hidden.",
        [_name(), _column("Live rank", "live_rank"), _column("Final rank", "rank")],
        [
            {**entry, "live_rank": about.live_ranks[entry["name"]]}
            for entry in analysis["entries"]
            if entry["name"] in about.live_ranks
        ],
    )
    yield Sheet(
        "teams",
        "Teams",
        "Where each team's code can be found.",
        [_name("Team"), _name("Code", "code_url"), _column("", "write_up")],
        [vars(team) for team in about.teams],
    )
    yield Sheet(
        "authors",
        "Authors",
        "The team members who agreed to be named.",
        [
            _name("Name"),
            _name("Affiliation", "affiliation"),
            _column("ORCID", "orcid", numeric=False),
            _name("Team", "team"),
        ],
        [{"team": team.name, **vars(author)} for team in about.teams for author in team.authors],
    )
