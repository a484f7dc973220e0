"""perform.py FILE CLASS OBJECTIVE: calls a Racetrack entry point and prints what it returns as metrics."""

import asyncio
import importlib.util
import inspect
import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def load_class(path: Path, name: str) -> Any:
    """The class of that name or, without a name, the file's only class that has `perform`."""
    sys.path[:1] = [str(path.resolve().parent), os.getcwd()]
    spec = importlib.util.spec_from_file_location(path.stem, path)
    if not path.is_file() or not spec or not spec.loader:
        sys.exit(f"jobtype_extra.entrypoint_path: {path} is not a Python file in the checkout")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    able = {key: value for key, value in inspect.getmembers(module, inspect.isclass) if hasattr(value, "perform")}
    found = [value for key, value in able.items() if (key == name if name else value.__module__ == spec.name)]
    if len(found) != 1:
        sys.exit(f"jobtype_extra.entrypoint_class must name a class of {path} that has perform; it has {list(able)}")
    return found[0]


def main(path: str, class_name: str, objective: str) -> None:
    result = load_class(Path(path), class_name)().perform(**json.loads(os.environ["TRIMPOT_PARAMETERS"]))
    if inspect.iscoroutine(result):
        result = asyncio.run(result)
    print()  # ends a line that the entry point left open
    for name, value in (result if isinstance(result, Mapping) else {objective: result}).items():
        try:
            print(f"{name}={float(value)!r}")
        except (TypeError, ValueError):
            if name == objective:
                sys.exit(f"perform returned {value!r:.200} for {name}, not a number")


if __name__ == "__main__":
    main(*sys.argv[1:])
