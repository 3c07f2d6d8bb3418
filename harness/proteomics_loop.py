"""Ardigen's method the obvious way: one target at a time, with scikit-learn's own models.

It shares no arithmetic with the estimator. Scaling does not depend on the target, so it is done once.
"""

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LarsCV, LinearRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from heldout_baselines.proteomics.forward import MAX_ADDED
from heldout_baselines.proteomics.layout import LAYERS, gene_of
from heldout_baselines.proteomics.search import TIE_HANDICAP


def imputing_scaler():
    return make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())


def pearson(truth, prediction):
    seen = ~np.isnan(truth)
    return np.corrcoef(truth[seen], prediction[seen])[0, 1]


class LoopRound:
    """One split of a fitted `Ardigen`, redone. Only the sample order and the splines are taken from it."""

    def __init__(self, estimator, one, features, new):
        self.barrier, self.splines = estimator.barrier, one.splines
        self.folded, self.transformation = one.folded, one.rescaling.transformation
        self.position = {name: place for place, name in enumerate(features.columns)}
        tfs = set(estimator.tfs)
        self.tfs = np.flatnonzero([name.partition(":")[2] in tfs for name in features.columns])

        scaler = imputing_scaler()
        self.x, self.new = (
            scaler.fit_transform(features.to_numpy()[one.folded]),
            scaler.transform(new.to_numpy()),
        )
        self.varies = self.x.std(axis=0) > 0.5
        if self.transformation == "log_features":
            least, scaler = self.x.min(axis=0), StandardScaler()
            self.x = scaler.fit_transform(np.log1p(self.x - least))
            self.new = scaler.transform(np.log1p(np.maximum(self.new - least, 0)))
        self.folds = list(KFold(5).split(self.x))
        handicap = 1 - TIE_HANDICAP * np.arange(self.x.shape[1])
        self.unit = [
            StandardScaler().fit_transform(self.x[training]) * handicap for training, _ in self.folds
        ]

    def predict(self, name, values):
        measured = values[self.folded]
        y = 2**measured if self.transformation == "exp_targets" else measured
        y = (y - np.nanmean(y)) / np.std(np.nan_to_num(y, nan=np.nanmean(y)))
        model = LinearRegression if gene_of(name) == name else LarsCV

        score, chosen, start, start_new = self._stage_one(gene_of(name), y, model)
        added, fitted, final = [[] for _ in self.folds], start, start_new
        for _ in range(MAX_ADDED):
            added = [
                [*added[fold], self._most_correlated(fold, y - fitted[fold], chosen[fold] + added[fold])]
                for fold in range(5)
            ]
            fitted, new = self._fit(model, y - start, added)
            fitted += start
            if self._score(y, fitted) < score + self.barrier:
                break
            score = self._score(y, fitted)
            final = start_new + self._apply(new, added)
        mean = np.nanmean(measured)
        return mean + final.mean(axis=0) * np.std(np.nan_to_num(measured, nan=mean))

    def _stage_one(self, gene, y, model):
        own = {layer: self.position[name] for layer in LAYERS if (name := f"{layer}:{gene}") in self.position}
        choices = {layer: [[place]] * 5 for layer, place in own.items() if self.varies[place]}
        if {"mrna", "cna"} <= choices.keys():
            choices["mrna_cna"] = [[own["mrna"], own["cna"]]] * 5
        for name, pool in {"tf": self.tfs, "any": slice(None)}.items():
            if name == "any" or len(pool):
                choices[name] = [
                    [self._most_correlated(fold, y, list(own.values()), pool)] for fold in range(5)
                ]

        results = []
        for name, chosen in choices.items():
            fitted, models = self._fit(model, [y] * 5, chosen)
            score = self._score(y, fitted)
            results.append(
                (self.splines[name](score) if self.splines else score, score, chosen, fitted, models)
            )
        _, score, chosen, fitted, models = max(results, key=lambda result: np.round(result[0], 10))
        return score, chosen, fitted, self._apply(models, chosen)

    def _most_correlated(self, fold, y, excluded, pool=slice(None)):
        y = y[self.folds[fold][0]]
        strengths = np.zeros(self.x.shape[1])
        strengths[pool] = np.abs(np.nan_to_num(y - np.nanmean(y)) @ self.unit[fold][:, pool])
        strengths[excluded] = 0
        return strengths.argmax()

    def _fit(self, model, targets, chosen):
        fitted, models = [], []
        for (training, _), y, columns in zip(self.folds, targets, chosen, strict=True):
            seen, design = training[~np.isnan(y[training])], self.x[:, columns]
            models.append(model().fit(design[seen], y[seen]))
            fitted.append(models[-1].predict(design))
        return np.array(fitted), models

    def _apply(self, models, chosen):
        return np.array(
            [model.predict(self.new[:, columns]) for model, columns in zip(models, chosen, strict=True)]
        )

    def _score(self, y, fitted):
        return pearson(
            y, np.concatenate([row[test] for row, (_, test) in zip(fitted, self.folds, strict=True)])
        )


def loop_rounds(estimator, features, new):
    return [LoopRound(estimator, one, features, new) for one in estimator.ensemble_.rounds]


def loop_predictions(rounds, targets):
    """Samples by targets."""
    each = [[one.predict(name, targets[name].to_numpy()) for one in rounds] for name in targets]
    return np.mean(each, axis=1).T
