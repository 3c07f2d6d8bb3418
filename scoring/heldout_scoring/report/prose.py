"""The summary of results and the methods, written from the analysis itself."""

from dataclasses import dataclass

from heldout_scoring.display import words
from heldout_scoring.display.words import count, level, listing, number, plain
from heldout_scoring.metrics import metrics_for
from heldout_scoring.plan import Plan
from heldout_scoring.results import Analysis


@dataclass(frozen=True)
class Reference:
    authors: tuple[str, ...]
    year: int
    title: str
    venue: str
    volume: str
    pages: str
    doi: str = ""

    def __str__(self) -> str:
        authors = ", ".join("et al." if name == "others" else name.replace(",", "") for name in self.authors)
        place = f"{self.venue} {self.volume}:{self.pages}" if self.volume else f"{self.venue}, {self.pages}"
        return f"{authors} ({self.year}). {self.title}. {place}."

    def bibtex(self, key: str) -> str:
        kind, venue = ("article", "journal") if self.volume else ("inproceedings", "booktitle")
        fields = {
            "author": " and ".join(self.authors),
            "title": f"{{{self.title}}}",
            venue: self.venue,
            "year": self.year,
            "volume": self.volume,
            "pages": self.pages.replace("–", "--"),
            "doi": self.doi,
        }
        lines = [f"  {name} = {{{value}}},\n" for name, value in fields.items() if value]
        return f"@{kind}{{{key},\n{''.join(lines)}}}\n"


REFERENCES = {
    "davis2006": Reference(
        ("Davis, J.", "Goadrich, M."),
        2006,
        "The relationship between precision-recall and ROC curves",
        "Proceedings of the 23rd International Conference on Machine Learning",
        "",
        "233–240",
        "10.1145/1143844.1143874",
    ),
    "brodersen2010": Reference(
        ("Brodersen, K. H.", "Ong, C. S.", "Stephan, K. E.", "Buhmann, J. M."),
        2010,
        "The balanced accuracy and its posterior distribution",
        "Proceedings of the 20th International Conference on Pattern Recognition",
        "",
        "3121–3124",
        "10.1109/ICPR.2010.764",
    ),
    "efron1979": Reference(
        ("Efron, B.",),
        1979,
        "Bootstrap methods: another look at the jackknife",
        "The Annals of Statistics",
        "7",
        "1–26",
        "10.1214/aos/1176344552",
    ),
    "holm1979": Reference(
        ("Holm, S.",),
        1979,
        "A simple sequentially rejective multiple test procedure",
        "Scandinavian Journal of Statistics",
        "6",
        "65–70",
    ),
    "phipson2010": Reference(
        ("Phipson, B.", "Smyth, G. K."),
        2010,
        "Permutation p-values should never be zero: calculating exact p-values when permutations are "
        "randomly drawn",
        "Statistical Applications in Genetics and Molecular Biology",
        "9",
        "39",
        "10.2202/1544-6115.1585",
    ),
    "marbach2012": Reference(
        ("Marbach, D.", "Costello, J. C.", "Küffner, R.", "others"),
        2012,
        "Wisdom of crowds for robust gene network inference",
        "Nature Methods",
        "9",
        "796–804",
        "10.1038/nmeth.2016",
    ),
}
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


class Citations(dict[str, str]):
    """Numbers each reference when it is first cited."""

    def __missing__(self, key: str) -> str:
        self[key] = f"[{len(self) + 1}]"
        return self[key]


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
    paragraphs = [_scoring(analysis, plan, cite), _testing(analysis, cite)]
    if analysis["crowd"]:
        paragraphs.append(_crowds(analysis, cite))
    paragraphs[-1] += f" All results were computed with Heldout {version}, from the seed {analysis['seed']}."
    return Methods(paragraphs, {key: REFERENCES[key] for key in cite})


def _scoring(analysis: Analysis, plan: Plan, cite: Citations) -> str:
    metrics, names = metrics_for(analysis["kind"]), analysis["metrics"]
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
    if any(name in metrics and metrics[name].per_row for name in names):
        text += (
            f" Rows that were constant or had fewer than {plan.min_observed} observed values were left out "
            "of the means over rows, for all entries."
        )
    if {"pcc", "row_pearson", "pearson", "spearman"} & set(names):
        text += " A constant prediction was given a correlation of 0."
    return text


def _testing(analysis: Analysis, cite: Citations) -> str:
    unit, ranking = analysis["unit"], len(analysis["metrics"])
    compared = {
        "the leader": True,
        "each baseline": words.baselines(analysis),
        "each other": "pairs" in analysis,
    }
    rivals = listing([rival for rival, tested in compared.items() if tested])
    weighted = ", an effective number that reflects how unevenly the positives are spread"
    return (
        f"Uncertainty was estimated from {analysis['resamples']:,} bootstrap resamples {cite['efron1979']} "
        f"of the {count(analysis['units'], unit)}, the same for every entry. The {level(analysis)} "
        f"intervals are the estimate ± t × the bootstrap standard error × {analysis['error_factor']:.3f}, a "
        f"correction for the number of {unit}s, cut to the range of the metric, where t has "
        f"{round(analysis['degrees_of_freedom'], 1):,g} degrees of freedom"
        f"{weighted if analysis['positives'] else ''}. Entries were compared with {rivals} by two-sided "
        f"paired tests on the same resamples, at a level of {analysis['alpha']:g} after Holm's adjustment "
        f"within each family of tests {cite['holm1979']}. An entry that was not separated from the leader "
        "was called tied with it. Rank intervals come from ranking the entries in each resample. Each "
        f"prediction was tested against chance by m = {analysis['permutations']:,} permutations of its "
        f"{unit}s, with the one-sided p = (b + 1)/(m + 1), where b permutations scored at least as well "
        f"{cite['phipson2010']}, and Holm's adjustment across the entries."
        + (
            f" An entry beat chance if it did so in more than half of the {ranking} metrics."
            if ranking > 1
            else ""
        )
    )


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
    leader, teams = entries[0], [entry for entry in entries if entry["role"] == "team"]
    low, high = (number(end, scale) for end in leader["interval"]["total"])
    label = "a total" if len(analysis["metrics"]) > 1 else f"a score ({words.score_label(analysis)})"
    sharing = sum(entry["rank"] == leader["rank"] for entry in entries) - 1
    found = [
        f"{'The baseline ' if leader['role'] == 'baseline' else ''}{plain(leader['name'])} "
        f"{'shares first place' if sharing else 'ranks first'}, with {label} of "
        f"{number(leader['scores']['total'], scale)} ({level(analysis)} interval {low} to {high})."
    ]
    if tied := sum(entry["tied_with_leader"] for entry in entries[1:]):
        found[0] += f" The data cannot separate it from {count(tied, 'other entry', 'other entries')}."
    elif len(entries) > 1:
        found[0] += " The paired tests separate it from every other entry."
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
