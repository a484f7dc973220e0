"""Input past each stated limit, and a cap on the memory of the service that gets it."""

import json
import resource
from pathlib import Path

from harness import manifest, parameter
from workers import external

SPARE_MEMORY = 256 << 20
YAML = {"Content-Type": "application/yaml"}


def cap_memory(service, spare=SPARE_MEMORY):
    service.run(manifest("warm-up", maxTrialCount=1))  # starts the threads, whose stacks count as data
    pid = service.process.pid
    data = int(Path(f"/proc/{pid}/statm").read_text().split()[5]) * resource.getpagesize()
    resource.prlimit(pid, resource.RLIMIT_DATA, (data + spare, resource.RLIM_INFINITY))


def alias_bomb():
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    return "\n".join(["a0: &a0 [x]", *levels])


# Name: a function that makes the body, its headers, and what the refusal mentions.
BODIES = {
    "huge": (lambda: json.dumps({"text": "x" * (5 << 20)}), {}, "limit"),
    "deep JSON": (lambda: "[" * 1_000_000, {}, "64"),
    "deep YAML": (lambda: "a: " + "[" * 1_000_000, YAML, "64"),
    "many nodes": (lambda: json.dumps([0] * 600_000), {}, "500000"),
    "alias bomb": (alias_bomb, YAML, "limit"),
    "long text, aliased": (lambda: f"a: &a {'x' * (1 << 20)}\nb: [{'*a,' * 100_000}]", YAML, "limit"),
    "parameters": (lambda: external(parameters=[parameter(f"p{n}", min=0, max=1) for n in range(1001)]), {}, "1000"),
    "list": (lambda: external(parameters=[parameter("p", "discrete", list=list(range(10_001)))]), {}, "10000"),
    "parallelism": (lambda: external(parallelTrialCount=10_001), {}, "10000"),
}


def ignored_nodes():
    """A manifest just within the limit, most of which is a status that nobody reads."""
    return json.dumps(external(name="ignored") | {"status": {"filler": [0] * 499_900}})


def endless_line(size):
    return manifest("endless", f"head -c {size} /dev/zero | tr '\\0' x; echo; echo loss=1", maxTrialCount=1)


def backtracking_filter():
    collector = {"source": {"filter": {"metricsFormat": [r"((?:a|aa)+)+=(\d+)$", r"(loss)=(\d+)"]}}}
    script = f"echo loss {'a' * 200}=1x; echo loss=1"
    return manifest("backtracking", script, maxTrialCount=1, metricsCollectorSpec=collector)
