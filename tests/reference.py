"""Public benchmark data, which is not part of the repository."""

import os
from pathlib import Path

import pytest


def reference_data(*parts):
    """The path of a reference file. Skips the test where the data are not at hand."""
    root = os.environ.get("CAUSALWIRE_REFERENCE_DATA")
    if not root:
        pytest.skip("CAUSALWIRE_REFERENCE_DATA is not set")
    return Path(root, *parts)
