"""Public tables that ship with scikit-learn, scikit-survival and R's MASS, mlbench and survival.

Settings are chosen on DEVELOPMENT alone. JUDGING shares no cohort with it, and chooses nothing.
"""

import subprocess
from dataclasses import dataclass
from io import BytesIO

import numpy as np
import pandas as pd
from sklearn import datasets
from sksurv import datasets as survival_datasets


@dataclass(frozen=True)
class PublicSet:
    """`source` is an R expression, or the name of a Python package's loader. `unit` names a column."""

    target: str
    source: str
    answers: tuple[str, ...]
    unit: str | None = None


def _mlbench(name):
    return f"get(data({name}, package = 'mlbench'))"


SURVIVAL = ("time", "event")
DEVELOPMENT = {
    "breast cancer": PublicSet("binary", "load_breast_cancer", ("target",)),
    "sonar": PublicSet("binary", f"transform({_mlbench('Sonar')}, Class = +(Class == 'M'))", ("Class",)),
    "votes": PublicSet(
        "binary", f"transform({_mlbench('HouseVotes84')}, Class = +(Class == 'democrat'))", ("Class",)
    ),
    "wine": PublicSet("multiclass", "load_wine", ("target",)),
    "vehicles": PublicSet("multiclass", _mlbench("Vehicle"), ("Class",)),
    "glass": PublicSet("multiclass", _mlbench("Glass"), ("Type",)),
    "diabetes": PublicSet("continuous", "load_diabetes", ("target",)),
    "servo": PublicSet("continuous", _mlbench("Servo"), ("Class",)),
    "ozone": PublicSet("continuous", f"subset({_mlbench('Ozone')}, !is.na(V4))", ("V4",)),
    "lung": PublicSet("survival", "transform(survival::lung, event = status - 1, status = NULL)", SURVIVAL),
    "veterans": PublicSet(
        "survival", "transform(survival::veteran, event = status, status = NULL)", SURVIVAL
    ),
    "mgus": PublicSet(
        "survival",
        "with(survival::mgus2, data.frame(age, sex, dxyr, hgb, creat, mspike, time = futime, event = death))",
        SURVIVAL,
    ),
    "myeloid": PublicSet(
        "survival", "with(survival::myeloid, data.frame(trt, sex, time = futime, event = death))", SURVIVAL
    ),
    "retinopathy": PublicSet(
        "survival",
        "with(survival::diabetic, data.frame(id, laser, age, eye, trt, risk, time, event = status))",
        SURVIVAL,
        unit="id",
    ),
    "light chains": PublicSet(
        "survival",
        "transform(survival::flchain[seq(1, 7874, 8), 1:10], "
        "time = futime, event = death, futime = NULL, death = NULL)",
        SURVIVAL,
    ),
}
JUDGING = {
    "ionosphere": PublicSet(
        "binary", f"transform({_mlbench('Ionosphere')}, Class = +(Class == 'good'))", ("Class",)
    ),
    "Pima": PublicSet(
        "binary",
        f"transform({_mlbench('PimaIndiansDiabetes2')}, diabetes = +(diabetes == 'pos'))",
        ("diabetes",),
    ),
    "birth weight": PublicSet("binary", "subset(MASS::birthwt, select = -bwt)", ("low",)),
    "digits": PublicSet("multiclass", "load_digits", ("target",)),
    "soybean": PublicSet("multiclass", _mlbench("Soybean"), ("Class",)),
    "splice sites": PublicSet("multiclass", _mlbench("DNA"), ("Class",)),
    "processors": PublicSet(
        "continuous", "transform(MASS::cpus, perf = log(perf), estperf = NULL)", ("perf",)
    ),
    "schools": PublicSet("continuous", "MASS::nlschools", ("lang",), unit="class"),
    "soil": PublicSet("continuous", "MASS::gilgais", ("pH80", "e80", "c80")),
    "biliary cirrhosis": PublicSet(
        "survival", "transform(survival::pbc, event = +(status == 2), status = NULL, id = NULL)", SURVIVAL
    ),
    "colon": PublicSet(
        "survival",
        "transform(subset(survival::colon, etype == 2, -c(id, study, etype)), event = status, status = NULL)",
        SURVIVAL,
    ),
    # The colon trial led to a change of the survival settings, which these five were the first to judge.
    "Wilms tumour": PublicSet(
        "survival",
        "with(survival::nwtco, data.frame(instit, histol, stage, age, time = edrel, event = rel))",
        SURVIVAL,
    ),
    "Rotterdam": PublicSet(
        "survival",
        "transform(subset(survival::rotterdam, select = year:chemo), "
        "time = survival::rotterdam$dtime, event = survival::rotterdam$death)",
        SURVIVAL,
    ),
    "heart attack": PublicSet("survival", "load_whas500", SURVIVAL),
    "AIDS trial": PublicSet("survival", "load_aids", SURVIVAL),
    "breast cancer genes": PublicSet("survival", "load_breast_cancer", SURVIVAL),
}


def whole_table(public):
    if public.target == "survival" and (loader := getattr(survival_datasets, public.source, None)):
        features, outcome = loader()
        event, time = outcome.dtype.names
        return features.assign(time=outcome[time], event=outcome[event].astype(int))
    if loader := getattr(datasets, public.source, None):
        return loader(as_frame=True).frame
    script = f"write.csv({public.source}, row.names = FALSE)"
    return pd.read_csv(
        BytesIO(subprocess.run(["Rscript", "-e", script], capture_output=True, check=True).stdout)
    )


def halves(public, seed=0):
    """Training and test cases, with every unit in one of them."""
    table = whole_table(public)
    units = pd.factorize(table[public.unit])[0] if public.unit else np.arange(len(table))
    training = np.random.default_rng(seed).permutation(units.max() + 1)[units] % 2 == 0
    return table[training], table[~training]


def german_breast_cancer(data):
    """The survival example's own training and test cases."""
    features = pd.read_csv(data / "survival" / "features.csv", index_col="patient")
    parts = (
        pd.read_csv(data / "survival" / f"{name}.csv", index_col="patient") for name in ("train", "gold")
    )
    return tuple(part[list(SURVIVAL)].join(features) for part in parts)
