"""Libraries that only some features need, and that the thin client does not install."""

import sys
from importlib import import_module
from typing import Any

from causalwire.errors import Error


def require(module: str) -> Any:
    """Import a module, or say what to install."""
    package = module.partition(".")[0]
    try:
        return import_module(module)
    except ModuleNotFoundError as missing:
        if missing.name != package:
            raise
        raise Error(
            f"This needs {package}, which is not installed. {_remedy(package)}",
            "MISSING_LIBRARY",
        ) from None


def _remedy(package: str) -> str:
    # The same bound as on anndata in pyproject.toml.
    if package == "anndata" and sys.version_info >= (3, 15):
        return (
            "It needs h5py, which has no build for this Python. Install causalwire on Python 3.14 "
            "to read .h5ad files, or save the table as Parquet or CSV."
        )
    return f"Run: pip install {package}"
