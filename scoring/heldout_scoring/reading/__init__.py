"""One reader for gold standards, predictions and training data, as people really save them.

source (bytes to text) -> lines (text to fields) -> header and layout -> content -> tables or predictions.
"""

from heldout_scoring.reading.limits import Limits
from heldout_scoring.reading.predictions import read_prediction
from heldout_scoring.reading.source import Source
from heldout_scoring.reading.tables import read_table

__all__ = ["Limits", "Source", "read_prediction", "read_table"]
