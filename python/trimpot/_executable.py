"""The `trimpot` executable that the wheel carries, and the command of that name that pip installs."""

from __future__ import annotations

import os
import signal
import sys

# It stays in the package, beside trimpot-shim and near the libraries that it loads.
BUNDLED = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin", "trimpot")


def main() -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(BUNDLED, ["trimpot", *sys.argv[1:]])
