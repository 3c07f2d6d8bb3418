"""The lines of the starter kits that depend on the form of a task's answers, by `Kind.target`.

The kits fit one least-squares model. `answers` turns the training columns, `given`, into numbers for it, and
`finish` turns its `scores` into a valid prediction.
"""

from typing import NamedTuple


class Steps(NamedTuple):
    answers: str
    finish: str = ""


PYTHON = {
    "continuous": Steps("answers = given"),
    "binary": Steps(
        """\
if POSITIVE is not None:
    answers = given.isin(typed(pd.Series([POSITIVE], dtype=object)).tolist())
elif THRESHOLD is not None:
    sides = {"above": given > THRESHOLD, "below": given < THRESHOLD, "either": given.abs() > THRESHOLD}
    answers = sides[DIRECTION]
else:
    answers = given == 1
answers = answers.astype(float).where(given.notna())""",
        "scores = scores.clip(0.001, 0.999)",
    ),
    "multiclass": Steps(
        """\
classes = typed(pd.Series(outputs, dtype=object).replace(r"^'(?='*\\s*[=+@-])", "", regex=True))
answers = pd.DataFrame({label: given.iloc[:, 0] == label for label in classes}).astype(float)""",
        """\
scores = scores.clip(0.001, None)
scores /= scores.sum(axis=1, keepdims=True)""",
    ),
    "survival": Steps("""\
# A risk is learned as the event less the hazard that the whole cohort had gathered by then.
times, events = given.iloc[:, 0], given.iloc[:, 1].isin(typed(pd.Series([POSITIVE or "1"])))
hazard = (events / times.rank(method="max", ascending=False)).groupby(times).sum().cumsum()
answers = (events - times.map(hazard)).to_frame()"""),
}

R = {
    "continuous": Steps("answers <- given"),
    "binary": Steps(
        """\
answers <- if (!is.null(POSITIVE)) {
  given == POSITIVE
} else if (!is.null(THRESHOLD)) {
  switch(DIRECTION, above = given > THRESHOLD, below = given < THRESHOLD, either = abs(given) > THRESHOLD)
} else {
  given == 1
}""",
        "scores <- pmin(pmax(scores, 0.001), 0.999)",
    ),
    "multiclass": Steps(
        """answers <- outer(given[[1]], sub("^'(?='*\\\\s*[=+@-])", "", outputs, perl = TRUE), "==")""",
        "scores <- proportions(pmax(scores, 0.001), 1)",
    ),
    "survival": Steps("""\
# A risk is learned as the event less the hazard that the whole cohort had gathered by then.
events <- given[[2]] == c(POSITIVE, 1)[1]
answers <- resid(survival::coxph(survival::Surv(given[[1]], events) ~ 1, na.action = na.exclude))"""),
}
