"""The wording that pages, figures, tables and prose share."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from heldout_scoring.gold import Kind
from heldout_scoring.metrics import metrics_for
from heldout_scoring.results import Analysis, CrowdResult, Verdict

CROWD_NAMES = {"mean": "Crowd (mean)", "median": "Crowd (median)", "rank_mean": "Crowd (rank mean)"}
MEASURES = {
    "wrong_calls": "Share of cells called wrongly",
    "pearson": "Correlation with the gold",
    "absolute_error": "Absolute error",
}
# These reorder the text around them, which lets a name rewrite its neighbours.
DIRECTION_MARKS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def plain(text: str) -> str:
    """One line, without the characters that XML forbids."""
    kept = (
        " " if unicodedata.category(char) in ("Cc", "Cs") or char in "\ufffe\uffff" else char
        for char in text
        if unicodedata.bidirectional(char) not in DIRECTION_MARKS
    )
    return " ".join("".join(kept).split())


def metric_label(kind: Kind, name: str) -> str:
    metric = metrics_for(kind).get(name)
    return metric.label if metric else name.capitalize()


def score_label(analysis: Analysis, name: str = "total") -> str:
    """The total of a single metric goes by that metric's name."""
    metrics = analysis["metrics"]
    return metric_label(analysis["kind"], metrics[0] if name == "total" and len(metrics) == 1 else name)


def score_description(analysis: Analysis, name: str = "total") -> str:
    ranking = analysis["metrics"]
    if name == "total" and len(ranking) > 1:
        return total_formula(analysis)
    metric = metrics_for(analysis["kind"]).get(ranking[0] if name == "total" else name)
    return metric.description if metric else ""


def total_name(analysis: Analysis) -> str:
    """As it stands inside a sentence."""
    return "total" if len(analysis["metrics"]) > 1 else "score"


def total_formula(analysis: Analysis) -> str:
    better = analysis["higher_is_better"]
    terms = [
        f"{'+' if better[name] == better['total'] else '−'} {metric_label(analysis['kind'], name)}"
        for name in analysis["metrics"]
    ]
    return " ".join(terms).removeprefix("+ ")


def axis_label(analysis: Analysis, name: str = "total") -> str:
    label = score_label(analysis, name)
    if name == "total" and 1 < len(analysis["metrics"]) <= 3:
        label = f"{label} ({total_formula(analysis)})"
    return label if analysis["higher_is_better"][name] else f"{label}, lower is better"


def shown_scores(analysis: Analysis) -> list[str]:
    return ["total", *analysis["metrics"]] if len(analysis["metrics"]) > 1 else ["total"]


def crowds(analysis: Analysis) -> dict[str, CrowdResult]:
    found: dict[str, CrowdResult] = analysis["crowd"]  # type: ignore[assignment]
    return {label: found[name] for name, label in CROWD_NAMES.items() if name in found}


def baselines(analysis: Analysis) -> list[str]:
    return [entry["name"] for entry in analysis["entries"] if entry["role"] == "baseline"]


def beating(analysis: Analysis, baseline: str) -> int:
    teams = (entry for entry in analysis["entries"] if entry["role"] == "team")
    return sum(team["vs_baseline"][baseline]["verdict"] == "better" for team in teams)


def level(analysis: Analysis) -> str:
    return f"{100 * (1 - analysis['alpha']):g}%"


def number(value: float, scale: float = 1) -> str:
    """Three decimals for numbers on a scale near 1; more or fewer for other scales."""
    magnitude = math.floor(math.log10(abs(scale))) if scale else 0
    decimals = 3 if -1 <= magnitude <= 0 else max(0, 3 - magnitude)
    text = f"{value:z.{decimals}f}" if -5 < magnitude < 7 and abs(value) < 1e9 else f"{value:z.3e}"
    return text.replace("-", "−")


def open_end(analysis: Analysis, name: str = "total") -> int:
    """The direction in which a score can be bad without limit, or 0 if it has bounds."""
    metrics = metrics_for(analysis["kind"])
    parts = analysis["metrics"] if name == "total" else [name]
    if all(part in metrics and metrics[part].bounded for part in parts):
        return 0
    return -1 if analysis["higher_is_better"][name] else 1


def score_scale(analysis: Analysis, name: str = "total") -> float:
    """The size of a typical score, so that a whole column has the same number of decimals."""
    sizes = sorted(abs(entry["scores"][name]) for entry in analysis["entries"] if name in entry["scores"])
    return sizes[(len(sizes) - 1) // 2] if sizes and open_end(analysis, name) else 1


def standing(row: Mapping[str, Any]) -> str:
    """Where an entry stands, in a word or two. A crowd has no standing."""
    if row.get("rank") == 1:
        return "Leader"
    if "tied_with_leader" not in row:
        return ""
    return "Tied" if row["tied_with_leader"] else "Behind"


def relation(verdict: Verdict) -> str:
    return f"{verdict} from" if verdict == "not distinguishable" else f"{verdict} than"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def p_statement(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p_value(p)}"


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def sentences(*parts: object) -> str:
    """Join those that are text, so that a part can be written as `condition and "Text."`."""
    return " ".join(part for part in parts if part and isinstance(part, str))


def listing(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
