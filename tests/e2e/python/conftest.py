import os

import pytest

from harness import BINARY


@pytest.fixture(scope="session", autouse=True)
def executable_on_path():
    os.environ["PATH"] = f"{BINARY.parent}:{os.environ['PATH']}"
