"""Adds to an unpacked wheel the licence of everything that it bundles, and a list of where each part came from.

Usage: licences.py UNPACKED_WHEEL CONDA_PREFIX NODE_MODULES
"""

from __future__ import annotations

import json
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

NOTICE = """The executables in trimpot/bin are linked to the GNU Scientific Library, so they are distributed under the
terms of the GNU General Public License, version 3 or later: see gsl/.

They come with the following, unchanged but for the names and search paths of shared libraries. Each folder here holds
the licence of one.

"""


class Part(NamedTuple):
    name: str
    version: str
    licence: str
    origin: str
    texts: list[Path]


def libraries(bundled: Path, prefix: Path) -> Iterator[Part]:
    packages = [json.loads(path.read_bytes()) for path in prefix.glob("conda-meta/*.json")]
    owners = {file: package for package in packages for file in package["files"]}
    # auditwheel puts a hash in each name.
    shared = [owners["lib/" + re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)] for library in bundled.iterdir()]
    glibc = [package for package in packages if package["name"].startswith("sysroot_")]  # the shim links it statically
    for package in shared + glibc:
        info = Path(package["link"]["source"]) / "info"
        texts = [path for path in info.glob("licenses/**/*") if path.is_file()]
        texts += [prefix / file for file in package["files"] if re.match("share/.*licen[cs]e", file, re.I)]
        # The recipe names the source archive and the patches.
        texts += texts and [path for path in info.glob("recipe/*.yaml") if path.stem in ("meta", "recipe")]
        yield Part(package["name"], package["version"], package["license"], f"conda-forge, {package['build']}", texts)


def dashboard_packages(modules: Path) -> Iterator[Part]:
    for name in json.loads((modules / ".package-lock.json").read_bytes())["packages"]:
        folder = modules.parent / name
        package = json.loads((folder / "package.json").read_bytes())
        if "esbuild" not in package["name"]:  # it only bundles the others
            texts = [path for path in folder.iterdir() if path.is_file() and re.match("licen|notice", path.name, re.I)]
            yield Part(f"npm-{folder.name}", package["version"], package["license"], "npm", texts)


def main(wheel: Path, prefix: Path, modules: Path) -> None:
    (info,) = wheel.glob("*.dist-info")
    parts = {part.name: part for part in (*libraries(wheel / "trimpot.libs", prefix), *dashboard_packages(modules))}
    for part in parts.values():
        if not part.texts and part.licence != "blessing":  # SQLite is in the public domain
            sys.exit(f"{part.name} comes without the text of its licence")
        (info / "licenses" / part.name).mkdir(parents=True)
        for text in part.texts:
            shutil.copyfile(text, info / "licenses" / part.name / text.name)
    lines = [f"{part.name} {part.version} ({part.origin}): {part.licence}\n" for part in sorted(parts.values())]
    (info / "licenses/NOTICE").write_text(NOTICE + "".join(lines))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
