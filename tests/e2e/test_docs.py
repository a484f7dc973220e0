"""Runs the commands, programs and manifests of the README and docs/, a page at a time and in order.

A page gets a scratch folder with a copy of examples/ and conf/, `trimpot` and the Python client, and a running service
in TRIMPOT_URL and TRIMPOT_TOKEN. Its `sh` blocks share one shell. Comments on the line before a block:

    <!-- not run: REASON -->   leaves it out
    <!-- file: NAME -->        saves it under that name
    <!-- edit: NAME -->        applies it, a `diff` block with one change, to that file

A `python` block that is not saved is run. A whole manifest, saved or not, must pass `trimpot validate`.
"""

import itertools
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/README.md")])
BLOCK = re.compile(
    r"^(?P<notes>(?: *<!--.*-->\n+)*)(?P<indent> *)```(?P<language>\w*)\n(?P<text>(?s:.*?))^ *```$", re.M
)

EDIT = """
import pathlib, sys
file, diff = pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]).read_text().splitlines(keepends=True)
old, new = ("".join(line[1:] for line in diff if line[0] != other) for other in "+-")
assert file.read_text().count(old) == 1, old
file.write_text(file.read_text().replace(old, new))
"""


def for_each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def steps(page, scratch):
    """Shell text for each block that is to run."""
    content = page.read_text()
    for block in BLOCK.finditer(content):
        line = content.count("\n", 0, block.start("language")) + 1
        text = re.sub(f"^{block['indent']}", "", block["text"], flags=re.M)
        if re.search(r"not run: \w", block["notes"]):
            continue
        copy = scratch / f"block-{line}"
        copy.write_text(text)
        yield f"echo '--- {page.name}:{line}' >&2"
        if saved := re.search(r"file: (\S+)", block["notes"]):
            yield f"install -D {copy} {shlex.quote(saved[1])}"
        elif edited := re.search(r"edit: (\S+)", block["notes"]):
            yield shlex.join(["python3", "-c", EDIT, edited[1], str(copy)])
        elif block["language"] in ("sh", "bash"):
            yield text
        elif block["language"] == "python":
            yield f"python3 {copy}"
        if block["language"] == "yaml" and re.search(r"^kind: Experiment$", text, re.M) and "apiVersion" in text:
            yield f"trimpot validate {copy} >/dev/null"


@for_each([page for page in PAGES if re.search("```(sh|bash|python|yaml)", page.read_text())])
def test_what_a_page_shows_works(page, trimpot, start_service):
    script = "\n".join(steps(page, trimpot.folder))
    work = trimpot.folder / "work"
    for folder in ("examples", "conf"):
        shutil.copytree(ROOT / folder, work / folder)
    trimpot.env |= {"PATH": f"{Path(sys.executable).parent}:{trimpot.env['PATH']}", "PYTHONPATH": str(ROOT / "python")}
    service = start_service(data=work / ".trimpot")
    with (trimpot.folder / "output").open("w+") as output:
        shell = subprocess.run(
            ["bash", "-e", "-c", script],
            cwd=work,
            env=trimpot.env | service.client_env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    assert shell.returncode == 0, (trimpot.folder / "output").read_text(errors="replace")[-3000:]


def anchors(page):
    """Those that GitHub gives the headings."""
    found = set()
    for heading in re.findall(r"^#+ +(.+)", BLOCK.sub("", page.read_text()), re.M):
        slug = re.sub(r"[^\w -]", "", re.sub(r"\]\([^)]*\)", "", heading).strip().lower()).replace(" ", "-")
        numbered = (f"{slug}-{number}" for number in itertools.count(1))
        found.add(next(name for name in itertools.chain([slug], numbered) if name not in found))
    return found


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or target.suffix != ".md" or anchor in anchors(target))


@for_each(PAGES)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text())
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)", re.sub(r"`[^`\n]*`", "", prose))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_every_command_and_flag_is_documented(trimpot):
    reference = (ROOT / "docs/command-line.md").read_text()
    for command in re.findall(r"^  (\w+) ", trimpot("--help").stdout, re.M):
        assert re.search(rf"`(trimpot )?{command}\b", reference), command
        for flag in re.findall(r"^ +(?:-\w, )?(--[\w-]+)", trimpot(command, "--help").stdout, re.M):
            assert flag in reference, (command, flag)
