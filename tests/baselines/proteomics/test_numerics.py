import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LarsCV, LinearRegression

from heldout_baselines.proteomics.kernels import SLOPE_VARIANCE, KernelRidge
from heldout_baselines.proteomics.lars import lars_cv
from heldout_baselines.proteomics.layout import ABSENT, gene_of
from heldout_baselines.proteomics.linear import SparseLinear, least_squares
from heldout_baselines.proteomics.search import FEATURE_TILE, FeatureSearch
from heldout_baselines.proteomics.splines import Spline

seeds = st.integers(0, 10_000)


def with_gaps(values, rng):
    return np.where(rng.random(values.shape) < 0.15, np.nan, values)


@pytest.mark.parametrize(
    ("name", "gene"),
    [
        ("AAAS-S495", "AAAS"),
        ("AAAS.NP_056480:s541", "AAAS"),
        ("AAAS.NP_001166937.1:s462t465", "AAAS"),
        ("HLA-A-Y344", "HLA-A"),
        ("TP53_S15", "TP53"),
        ("HLA-A", "HLA-A"),
        ("NKX2-1", "NKX2-1"),
        ("MT-TS1", "MT-TS1"),
    ],
)
def test_a_site_names_its_gene(name, gene):
    assert gene_of(name) == gene


@given(seeds, st.integers(4, 3 * FEATURE_TILE))
def test_search_finds_the_most_correlated_allowed_feature(seed, count):
    rng = np.random.default_rng(seed)
    features, targets = rng.normal(size=(count, 12)), rng.normal(size=(5, 12))
    among = np.sort(rng.permutation(count)[: max(2, count * 3 // 4)])
    strengths = np.zeros((5, count))
    strengths[:, among] = np.abs(np.corrcoef(targets, features[among])[:5, 5:])
    first = strengths.argmax(axis=1)
    strengths[np.arange(5), first] = 0

    search = FeatureSearch(features)

    assert search.best(targets, np.full((5, 1), ABSENT), among).tolist() == first.tolist()
    assert search.best(targets, first[:, None], among).tolist() == strengths.argmax(axis=1).tolist()


def test_search_gives_ties_to_the_first_and_resolves_what_float32_cannot():
    rng = np.random.default_rng(0)
    features, targets = rng.normal(size=(3 * FEATURE_TILE, 30)), rng.normal(size=(3, 30))
    features[[700, 701, 1400]] = targets[0] * [[3], [-0.1], [7]]
    features[5], features[1300] = targets[1] + 2e-4 * features[0], targets[1]
    targets[2] = 4

    assert FeatureSearch(features).best(targets, np.full((3, 1), ABSENT)).tolist() == [700, 1300, ABSENT]


@pytest.mark.parametrize(("solver", "reference"), [(least_squares, LinearRegression), (lars_cv, LarsCV)])
@given(seed=seeds, width=st.integers(1, 4))
def test_batched_models_equal_scikit_learns(solver, reference, seed, width):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(8, 50))
    chosen = np.array([rng.permutation(8)[:width] for _ in range(3)])
    targets = with_gaps(3 + 0.5 * features[chosen[:, 0]] + rng.normal(size=(3, 50)), rng)

    predictions = SparseLinear.fit(features, targets, chosen, solver).predict(features)

    for target, rows, prediction in zip(targets, chosen, predictions, strict=True):
        seen, design = ~np.isnan(target), features[rows].T
        assert prediction == pytest.approx(reference().fit(design[seen], target[seen]).predict(design))


@pytest.mark.parametrize("solver", [least_squares, lars_cv])
def test_repeated_and_absent_features_change_nothing(solver):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(2, 40))
    targets = features[:1] + 0.1 * rng.normal(size=40)

    plain, padded = (
        SparseLinear.fit(features, targets, np.array([c]), solver) for c in ([0], [0, 0, ABSENT])
    )

    assert padded.predict(features) == pytest.approx(plain.predict(features))


@given(seeds)
def test_kernel_ridge_is_the_gaussian_process_on_the_observed_samples(seed):
    rng = np.random.default_rng(seed)
    features, own = rng.normal(size=(9, 20)), rng.normal(size=(4, 2, 20))
    kernel, targets = features.T @ features / 9, with_gaps(rng.normal(size=(4, 20)), rng)

    ridge = KernelRidge.fit(kernel, 0.3, own, targets)

    common = []
    for target, design, slopes, fitted in zip(
        targets, own, ridge.slopes, ridge.predict(kernel, own), strict=True
    ):
        seen = ~np.isnan(target)
        duals = np.linalg.solve(
            kernel[np.ix_(seen, seen)] + 0.3 * np.eye(seen.sum()), (target - slopes @ design)[seen]
        )
        assert fitted == pytest.approx(slopes @ design + duals @ kernel[seen])
        common.append(slopes - SLOPE_VARIANCE * design[:, seen] @ duals)
    assert np.ptp(common, axis=0) == pytest.approx([0, 0], abs=1e-9)


def test_spline_has_four_knots_follows_a_curve_and_is_straight_beyond_the_last():
    scores = np.linspace(-0.2, 0.8, 200)

    spline = Spline.fit(scores, scores**2)

    assert len(spline.knots) == 4
    assert spline(scores) == pytest.approx(scores**2, abs=0.02)
    assert np.diff(spline(np.array([0.8, 0.9, 1.0])), 2) == pytest.approx(0, abs=1e-12)
    assert Spline.fit(scores[:5], scores[:5]) is None
