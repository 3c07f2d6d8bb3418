"""Tables as pandas DataFrames."""

from typing import Any

import numpy as np
import pandas as pd

from heldout_scoring.table import Table
from heldout_scoring.writing import key_names, written_rows


def frame_of(table: Table) -> pd.DataFrame:
    keys, names, values, rows = written_rows(table)
    cells: Any = values
    if table.labels:
        cells = np.array([*table.labels, None], dtype=object)[np.nan_to_num(values, nan=-1).astype(np.intp)]
    parts = [
        pd.DataFrame({name: list(key) for name, key in zip(key_names(table), keys, strict=True)}),
        pd.DataFrame(cells, columns=list(names)),
        pd.DataFrame({name: extra[rows] for name, extra in table.extras.items()}),
    ]
    return pd.concat([part for part in parts if len(part.columns)], axis=1)
