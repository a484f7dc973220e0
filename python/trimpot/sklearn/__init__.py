"""Trimpot's search for scikit-learn."""

from .._optional import require

require("sklearn", "scikit-learn")

from ._search import SearchCV  # noqa: E402

__all__ = ["SearchCV"]
