"""What a fitted model learned, as files: its holdout scores, features, splines and weights."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from heldout_baselines.proteomics.ardigen import Ardigen, Round
from heldout_baselines.proteomics.community import Community
from heldout_baselines.proteomics.estimator import AbundanceRegressor
from heldout_baselines.proteomics.splines import CANDIDATE_LABELS, write_splines
from heldout_scoring.report.chart import ACCENT, GREY, INK, MUTED, ORANGE, PURPLE, RULE, WIDTH, Chart
from heldout_scoring.table import Table
from heldout_scoring.writing import spreadsheet_text, write_table

REPORT_FILES = (
    "holdout.tsv",
    "weights.tsv",
    "features.tsv",
    "starts.tsv",
    "splines.json",
    "splines.svg",
    "splines.pdf",
)
POINTS_SHOWN = 1000
_STYLES = {
    "protein": (INK, "-"),
    "mrna": (ACCENT, "-"),
    "cna": (ORANGE, "-"),
    "mrna_cna": (PURPLE, "--"),
    "tf": (MUTED, ":"),
    "any": (INK, "-."),
}


def write_model_report(folder: Path, estimator: AbundanceRegressor) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in _files(estimator).items():
        (folder / name).write_bytes(content)


def _files(estimator: AbundanceRegressor) -> dict[str, bytes]:
    targets = tuple(estimator.layout_.targets)
    files = {"holdout.tsv": write_table(Table(targets, ("pearson",), estimator.holdout_scores_[:, None]))}
    if isinstance(estimator, Community):
        weights = estimator.member_weights()
        files["weights.tsv"] = write_table(Table(targets, tuple(weights.columns), weights.to_numpy()))
    if isinstance(estimator, Ardigen):
        files["features.tsv"] = _feature_list(estimator.chosen_features())
        starts = estimator.start_shares()
        files["starts.tsv"] = write_table(Table(targets, tuple(starts.columns), starts.to_numpy()))
        first = estimator.ensemble_.rounds[0]
        if first.splines:
            files["splines.json"] = write_splines(first.splines)
            for suffix, content in spline_chart(first).render_all("svg", "pdf").items():
                files[f"splines.{suffix}"] = content
    return files


def _feature_list(chosen: pd.DataFrame) -> bytes:
    safe = chosen.assign(target=chosen["target"].map(spreadsheet_text))
    return safe.to_csv(sep="\t", index=False, float_format="%.3g", lineterminator="\n").encode()


def spline_chart(one: Round) -> Chart:
    """The paper's figures 2 and 3: each candidate's targets and spline, then the splines together."""
    names = [name for name in CANDIDATE_LABELS if name in one.splines]
    panels = {CANDIDATE_LABELS[name]: [name] for name in names if name in one.spline_points}
    panels["All candidates"] = names

    def draw() -> Figure:
        across = min(3, len(panels))
        down = -(-len(panels) // across)
        figure = Figure(figsize=(WIDTH, 0.9 + 2.1 * down + (across == 1)), layout="constrained")
        for place, (title, shown) in enumerate(panels.items(), start=1):
            axes = figure.add_subplot(down, across, place, title=title, xlim=(-0.6, 1), ylim=(-0.6, 1))
            axes.axline((0, 0), slope=1, color=RULE, linewidth=0.8, zorder=0)
            if place < len(panels):
                points = np.array(one.spline_points[shown[0]])
                axes.plot(
                    *points[:, :: -(-points.shape[1] // POINTS_SHOWN)], ".", color=GREY, ms=1.5, alpha=0.5
                )
            for name in shown:
                spline, (colour, dashes) = one.splines[name], _STYLES[name]
                scores = np.linspace(spline.knots[0] - 0.2, 1, 100)
                axes.plot(scores, spline(scores), dashes, color=colour, label=CANDIDATE_LABELS[name])
                if place < len(panels):
                    axes.plot(spline.knots, spline.values, "o", color=colour, markersize=3)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
        figure.supxlabel("Cross-validation score in the first laboratory (Pearson's r)", size="medium")
        figure.supylabel("Score in the second laboratory", size="medium")
        return figure

    return Chart(
        "splines",
        "How each starting model carries over to another laboratory",
        "Each small point is a target, and each large one a knot. On the diagonal, nothing is lost.",
        "Scatter plots of validation score against cross-validation score, with a spline for each candidate.",
        draw,
    )
