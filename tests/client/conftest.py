import numpy as np
import pytest

import causalwire as cw
from causalwire.graph import EDGE_COLUMNS


@pytest.fixture
def write(tmp_path):
    """Write text to a scratch file, exactly as given."""

    def write(text, name="data.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.fixture
def graph():
    """A graph whose names would trip a spreadsheet or a careless reader."""
    common = {
        "source": [0, 2, 3],
        "target": [1, 3, 4],
        "kind": [1, 1, 2],
        "lag": [1, 2, 0],
        "sign": [1, -1, 0],
        "weight": [0.1 + 0.2, 0.5, 0.25],
        "score": [30.0, 20.0, 1.0],
        "confidence": [0.99, 0.97, 0.5],
        "selected": [True, True, False],
    }
    columns = {name: np.array(common[name], dtype) for name, dtype in EDGE_COLUMNS.items()}
    return cw.Graph(
        variables=("=SUM(A1)", "NA", "007", 'NF-κB, "p65"', "'-x"),
        columns=columns | {"p_value": np.array([1e-300, 0.01, np.inf])},
        notes=[cw.Note("LAGS_CHOSEN", "Chose 2 lags.")],
        engine=cw.Granger(lags=2),
        options=cw.Options(fdr=0.1, forbidden=[("NA", "007")], all_pairs=True),
        version="0.1.0",
    )
