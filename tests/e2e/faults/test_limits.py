"""Input past a stated limit is refused by a service that has little memory to spare."""

import pytest
from oversized import BODIES, SPARE_MEMORY, backtracking_filter, cap_memory, endless_line, ignored_nodes

from harness import condition, observed


@pytest.mark.parametrize("name", BODIES)
def test_a_body_past_a_limit_is_refused(service, name):
    body, headers, cause = BODIES[name]
    cap_memory(service)
    reply = service.request("POST", "experiments", body(), headers=headers)
    assert reply.status in (400, 413, 422) and cause in reply.text, reply.text
    assert len(service.get("experiments")["items"]) == 1


def test_what_a_manifest_ignores_takes_little_memory(service):
    cap_memory(service, 100 << 20)
    assert service.request("POST", "experiments", ignored_nodes()).status == 201


@pytest.mark.parametrize("document", [endless_line(SPARE_MEMORY + (32 << 20)), backtracking_filter()])
def test_a_line_past_a_limit_costs_that_line_alone(service, document):
    cap_memory(service)
    (trial,) = service.trials(service.run(document)["metadata"]["name"])
    assert observed(trial)["loss"]["latest"] == "1"
    assert "could not be read" in condition(trial)["message"]
