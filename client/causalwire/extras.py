"""Libraries that only some features need, and that the thin client does not install."""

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
            f"This needs {package}, which is not installed. Run: pip install {package}",
            "MISSING_LIBRARY",
        ) from None
