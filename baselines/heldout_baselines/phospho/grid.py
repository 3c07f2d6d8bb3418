"""Every combination of inputs and post-processing in team IGB's pipeline, as in the paper's Table 4."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from heldout_baselines.method import Progress
from heldout_baselines.phospho.defaults import EXPRESSION_FACTORS, THRESHOLD
from heldout_baselines.phospho.network import Network, ReplicateTranslator, SourceLevels
from heldout_baselines.phospho.noisy_network import NoisyNetwork
from heldout_baselines.phospho.postprocessing import GRID, Postprocessing
from heldout_baselines.phospho.study import Study
from heldout_scoring.gold import Gold
from heldout_scoring.plan import Plan
from heldout_scoring.scores import score
from heldout_scoring.table import Table

Predictions = Mapping[tuple[str, Postprocessing], Table]


def pipelines(
    network: NoisyNetwork, threshold: float = THRESHOLD, factors: int = EXPRESSION_FACTORS
) -> dict[str, ReplicateTranslator]:
    """The pipelines by their inputs."""
    return {
        "source": SourceLevels(threshold=threshold),
        "phospho": Network(network, threshold=threshold),
        "phospho+genes": Network(network, expression=True, threshold=threshold),
        "phospho+factors": Network(network, expression=True, factors=factors, threshold=threshold),
    }


def predict_grid(
    study: Study, translators: Mapping[str, ReplicateTranslator], progress: Progress | None = None
) -> Predictions:
    """Fit each pipeline once, and post-process its outputs in every way."""
    networks = [translator for translator in translators.values() if isinstance(translator, Network)]
    if progress:
        for done, network in enumerate(networks):
            network.set_params(progress=lambda share, done=done: progress((done + share) / len(networks)))
    predictions = {}
    for inputs, translator in translators.items():
        outputs = translator.fit(study.source, study.target).outputs(study.test)
        predictions |= {(inputs, choice): study.test.as_table(choice.apply(*outputs)) for choice in GRID}
    return predictions


def score_grid(gold: Gold, predictions: Predictions) -> list[dict[str, Any]]:
    """The choices and their scores, best total first."""
    rows = [
        {"inputs": inputs, **asdict(choice), "scores": score(gold, prediction, Plan())}
        for (inputs, choice), prediction in predictions.items()
    ]
    return sorted(rows, key=lambda row: -row["scores"]["total"])
