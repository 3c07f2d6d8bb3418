"""The summary of results and the methods, written from the analysis itself."""

from dataclasses import dataclass

from heldout_scoring.display import words
from heldout_scoring.display.procedures import dream_false_alarms
from heldout_scoring.display.words import count, level, listing, number, plain
from heldout_scoring.kinds import KINDS
from heldout_scoring.plan import Plan
from heldout_scoring.report.references import REFERENCES, Citations, Reference
from heldout_scoring.results import Analysis

DEFINITIONS = {
    "aupr": "the area under the precision-recall curve (AUPR), with equal certainties as one step and "
    "non-linear interpolation between steps {davis2006}",
    "pcc": "Pearson's correlation r with the 0/1 gold standard, rescaled to (1 + r)/2 (PCC)",
    "bac": "balanced accuracy (BAC) {brodersen2010}, with a certainty of 0.5 or more calling a positive",
    "auroc": "the area under the ROC curve (AUROC)",
    "aupr_trapezoid": "the area under the precision-recall curve, with straight lines between its points",
    "average_precision": "average precision",
    "row_pearson": "the mean over rows of Pearson's correlation across each row's observed cells",
    "row_nrmse": "the mean over rows of the root mean squared error, divided by the row's true range",
    "pearson": "Pearson's correlation over all scored cells",
    "spearman": "Spearman's rank correlation over all scored cells",
    "rmse": "the root mean squared error (RMSE) over all scored cells",
}


@dataclass(frozen=True)
class Methods:
    paragraphs: list[str]
    references: dict[str, Reference]

    def to_text(self) -> str:
        listed = [
            words.sentences(f"[{place}] {reference}", reference.doi and f"https://doi.org/{reference.doi}")
            for place, reference in enumerate(self.references.values(), 1)
        ]
        return "\n\n".join([*self.paragraphs, "\n".join(listed)]) + "\n"

    def to_bibtex(self) -> str:
        return "\n".join(reference.bibtex(key) for key, reference in self.references.items())


def methods(analysis: Analysis, plan: Plan, version: str) -> Methods:
    cite = Citations()
    paragraphs = [
        _scoring(analysis, plan, cite),
        words.sentences(_testing(analysis, cite), _winner_rule(analysis, plan)),
    ]
    if analysis["crowd"]:
        paragraphs.append(_crowds(analysis, cite))
    paragraphs[-1] += f" All results were computed with Heldout {version}, from the seed {analysis['seed']}."
    return Methods(paragraphs, {key: REFERENCES[key] for key in cite})


def _scoring(analysis: Analysis, plan: Plan, cite: Citations) -> str:
    metrics, names = KINDS[analysis["kind"]].metrics, analysis["metrics"]
    defined = [
        DEFINITIONS[name].format_map(cite) if name in DEFINITIONS else words.score_label(analysis, name)
        for name in names
    ]
    positives = f", of which {analysis['positives']:,} were positive" if analysis["positives"] else ""
    text = f"Predictions were scored on {count(analysis['cells'], 'cell')} of the gold standard{positives}."
    if len(names) == 1:
        text += f" Entries were ranked by {defined[0]}."
    else:
        rule = (
            "the mean of their ranks in these metrics"
            if analysis["rank_rule"] == "mean_rank"
            else "the total"
        )
        text += f" The metrics were {'; '.join(defined[:-1])}; and {defined[-1]}."
        text += f" The total was {words.total_formula(analysis)}, and entries were ranked by {rule}."
    if any(name in metrics and metrics[name].per for name in names):
        text += (
            f" Rows that were constant or had fewer than {plan.min_observed} observed values were left out "
            "of the means over rows, for all entries."
        )
    if {"pcc", "row_pearson", "pearson", "spearman"} & set(names):
        text += " A constant prediction was given a correlation of 0."
    return text


def _testing(analysis: Analysis, cite: Citations) -> str:
    unit, ranking = analysis["unit"], len(analysis["metrics"])
    uneven = analysis["degrees_of_freedom"] < analysis["units"] - 1
    return words.sentences(
        f"Uncertainty was estimated from {analysis['resamples']:,} bootstrap resamples {cite['efron1979']} "
        f"of the {count(analysis['units'], unit)}, the same for every entry. The {level(analysis)} "
        f"intervals are the estimate ± t × the bootstrap standard error × {analysis['error_factor']:.3f}, a "
        f"correction for the number of {unit}s, cut to the range of the metric, where t has "
        f"{round(analysis['degrees_of_freedom'], 1):,g} degrees of freedom.",
        uneven and f"That is an effective number, which reflects how unevenly the {unit}s carry information.",
        f"Paired tests used the same resamples and t, at a level of {analysis['alpha']:g}.",
        words.procedure(analysis).methods.format_map(cite),
        "pairs" in analysis and "In the table of all pairs, Holm's adjustment was over all pairs.",
        f"Each prediction was tested against chance by m = {analysis['permutations']:,} permutations of its "
        f"{unit}s, with the one-sided p = (b + 1)/(m + 1), where b permutations scored at least as well "
        f"{cite['phipson2010']}, and Holm's adjustment across the entries.",
        ranking > 1 and f"An entry beat chance if it did so in more than half of the {ranking} metrics.",
    )


def _winner_rule(analysis: Analysis, plan: Plan) -> str:
    if not plan.tie_break:
        return ""
    metrics = ", then ".join(words.score_label(analysis, str(name)) for name in plan.tie_break)
    return {
        "score": f"Equal scores were settled by {metrics}.",
        "could_be_best": "The winner was chosen among the teams that no other was shown to beat, less any "
        f"that showed no skill, by {metrics}.",
        "dream": "The winner was chosen by DREAM's rule. A team was held level with the best if the Bayes "
        "factor between them, the ratio of the resamples that the best team won to those that it lost, was "
        f"at most {plan.bayes_threshold:g}. Those teams were ordered by {metrics}. "
        + dream_false_alarms(plan.bayes_threshold),
    }[plan.winner_rule]


def _crowds(analysis: Analysis, cite: Citations) -> str:
    ways = [name.replace("rank_mean", "mean rank") for name in words.CROWD_NAMES if name in analysis["crowd"]]
    text = (
        f"The predictions of the {len(analysis['crowd']['mean']['members']):,} teams were combined into a "
        f"crowd {cite['marbach2012']} by their {listing(ways)} in each cell"
        + (", after standardising each row" if "row_pearson" in analysis["metrics"] else "")
        + ". A crowd was scored and tested like an entry, without adjustment, and took no rank."
    )
    curves = analysis.get("crowd_curves")
    if curves and curves["top"]:
        text += (
            f" Crowds of the top k teams were chosen by {curves['folds']}-fold cross-validation "
            f"over the {analysis['unit']}s."
        )
    if "contributions" in analysis:
        text += " A team's contribution is the loss in the mean crowd's score when that team is left out."
    return text


def summary(analysis: Analysis) -> list[str]:
    """The findings, in the order in which a reader asks for them."""
    entries, scale = analysis["entries"], words.score_scale(analysis)
    if not entries:
        return ["There are no entries."]
    found, teams = (
        [" ".join(words.headline(analysis))],
        [entry for entry in entries if entry["role"] == "team"],
    )
    if teams:
        of_all = f"of {count(len(teams), 'team')}"
        found.append(f"{sum(team['beats_random'] for team in teams):,} {of_all} significantly beat chance.")
        found += [
            f"{words.beating(analysis, name):,} {of_all} significantly beat the baseline “{plain(name)}”."
            for name in words.baselines(analysis)
        ]
    if crowd := analysis["crowd"].get("mean"):
        test = crowd["vs_best_team"]
        found.append(
            f"The mean of all teams' predictions scores {number(crowd['scores']['total'], scale)}, which is "
            f"{words.relation(test['verdict'])} the best team ({words.p_statement(test['p'])})."
        )
    return found
