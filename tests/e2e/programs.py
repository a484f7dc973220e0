"""Python programs that use the package, run as processes of a test's sandbox."""

import subprocess
import sys
import textwrap
import uuid

from harness import PATIENCE, ROOT


def start(sandbox, text, *arguments, env=None, **options):
    """Its standard error joins its output."""
    path = sandbox.write(f"program-{uuid.uuid4().hex}.py", "import os, sys, time, trimpot\n" + textwrap.dedent(text))
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, **options}
    environment = {**sandbox.env, "PYTHONPATH": str(ROOT / "python"), "PYTHONUNBUFFERED": "1", **(env or {})}
    command = [sys.executable, path, *map(str, arguments)]
    return subprocess.Popen(command, cwd=sandbox.folder, env=environment, text=True, start_new_session=True, **options)


def finish(process, status=0):
    """The rest of its output."""
    output = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == status, output
    return output


def run(sandbox, text, *arguments, status=0, **options):
    return finish(start(sandbox, text, *arguments, **options), status)


def read_until(process, word):
    """Returns the line that holds it."""
    seen = []
    while word not in (line := process.stdout.readline()):
        assert line, f"the program ended without printing {word}:\n{''.join(seen)}"
        seen.append(line)
    return line
