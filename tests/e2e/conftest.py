import contextlib
import signal

import pytest

pytest.register_assert_rewrite("harness", "runner_conformance")

from harness import BINARY, Sandbox, Service  # noqa: E402
from workers import Gate  # noqa: E402

# A shell starts background jobs with Ctrl-C ignored, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def trimpot(tmp_path):
    """trimpot("validate", path) runs the executable in tmp_path. Whatever it leaves running is ended afterwards."""
    assert BINARY.exists(), f"{BINARY} is missing: run scripts/build, or set TRIMPOT_BINARY"
    with contextlib.closing(Sandbox(tmp_path)) as sandbox:
        yield sandbox


@pytest.fixture
def start_service(trimpot):
    """start_service(config={...}, env={...}) returns a running Service, which must exit cleanly afterwards."""
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(contextlib.closing(Service(trimpot, **options))).start()


@pytest.fixture
def service(start_service):
    return start_service()


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path)
