"""Libraries that only some features need."""

from __future__ import annotations

import importlib
from typing import Any


def require(module: str, package: str | None = None) -> Any:
    top = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != top:
            raise
        raise ModuleNotFoundError(f"this needs {top}: run `pip install {package or top}`", name=top) from None
