"""Outside workers: ask, tell, metrics, import, leases, idempotency keys and warm start."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import algorithm, assignments, condition, manifest, observed, parameter, state, wait_until
from workers import ask, edit, evaluate, external, name_of, points, tell


def test_ask_stops_at_the_parallelism_and_the_budget(service):
    service.create(external(parallelTrialCount=3, maxTrialCount=4))
    assert "worker" in condition(service.experiment())["message"]
    trials = ask(service, 5)
    assert [state(trial) for trial in trials] == ["Running"] * 3
    assert service.post("experiments/demo/ask") == {"items": [], "done": False}
    for trial in trials:
        tell(service, trial, loss=1)
    (last,) = ask(service, 5)
    tell(service, last, loss=1)
    assert service.post("experiments/demo/ask") == {"items": [], "done": True}


def test_repeating_a_tell_is_harmless_and_contradicting_it_is_a_conflict(service):
    service.create(external())
    good, bad = ask(service, 2)
    assert tell(service, good, loss=0.5) == tell(service, good, loss="0.50")
    assert tell(service, bad, failed="out of memory") == tell(service, bad, failed="out of memory")
    for trial, body in [(good, {"metrics": {"loss": 0.4}}), (good, {"failed": "x"}), (bad, {"metrics": {"loss": 1}})]:
        assert service.request("POST", f"trials/{name_of(trial)}/tell", body).status == 409
    assert len(points(service, good)) == 1
    assert condition(service.get(f"trials/{name_of(bad)}"))["message"] == "out of memory"


def test_steps_are_given_or_counted(service):
    service.create(
        external(objective={"type": "minimize", "objectiveMetricName": "loss", "additionalMetricNames": ["n"]})
    )
    (trial,) = ask(service)
    path = f"trials/{name_of(trial)}/metrics"
    assert service.post(path, {"metrics": {"loss": 3, "n": 1}}) == {"stop": False}
    batch = {"points": [{"metrics": {"loss": 2}, "step": 70}, {"metrics": {"loss": "Inf", "rate": 1}}]}
    assert service.post(path, batch) == {"stop": False, "ignored": ["rate"]}
    assert [(p["name"], p["value"], p["step"]) for p in points(service, trial)] == [
        ("loss", 3, 1),
        ("n", 1, 1),
        ("loss", 2, 70),
        ("loss", "Inf", 3),
    ]
    assert observed(tell(service, trial))["loss"]["min"] == "2"


def test_a_key_takes_effect_once_even_across_a_restart(service):
    service.create(external())
    key = {"headers": {"Idempotency-Key": "k1"}}
    with ThreadPoolExecutor(8) as pool:
        replies = set(pool.map(lambda _: tuple(map(name_of, ask(service, 2, **key))), range(8)))
    (names,) = replies
    path, report = f"trials/{names[0]}/metrics", {"metrics": {"loss": 1}}
    service.post(path, report, **key)
    service.restart(kill=True)
    assert tuple(map(name_of, ask(service, 2, **key))) == names
    service.post(path, report, **key)
    assert (len(service.trials()), len(service.get(path)["points"])) == (2, 1)
    assert service.request("POST", path, {"metrics": {"loss": 2}}, **key).status == 409


def test_a_silent_workers_point_is_handed_out_twice_more(service):
    service.create(external(leaseSeconds=1))
    handed = []
    for lapsed in (1, 2, 3):
        handed += ask(service)
        service.wait_for_trials(lapsed, "Failed")
    handed += ask(service)
    assert len(set(map(name_of, handed))) == 4
    assert [assignments(trial) == assignments(handed[0]) for trial in handed] == [True, True, True, False]
    late = service.request("POST", f"trials/{name_of(handed[0])}/tell", {"metrics": {"loss": 1}})
    assert late.status == 409 and "lease" in late.text


def test_a_heartbeat_keeps_the_lease(service):
    service.create(external(leaseSeconds=2))
    beating, silent = ask(service, 2)

    def beat_until_the_other_lapses():
        service.post(f"trials/{name_of(beating)}/metrics", {"metrics": {}})
        return state(service.get(f"trials/{name_of(silent)}")) == "Failed"

    wait_until(beat_until_the_other_lapses)
    assert state(tell(service, beating, loss=1)) == "Succeeded"


def bowl(point, centre=0.83):
    return (float(point["x"]) - centre) ** 2


def test_imports_inform_the_sampler_but_stay_outside_the_status(service):
    service.create(external(algorithm=algorithm("bayesianoptimization")))
    past = [{"parameters": {"x": n / 20}, "metrics": {"loss": bowl({"x": n / 20})}} for n in range(21)]
    assert service.post("experiments/demo/import", {"trials": past}) == {"imported": 21}
    status = service.experiment()["status"]
    assert not {"trials", "currentOptimalTrial"} & status.keys() and service.trials() == []
    assert bowl(assignments(ask(service)[0])) < 0.05**2


def test_a_warm_start_outlives_its_source(service):
    service.create(external(name="earlier", maxTrialCount=30, parameters=[parameter("x", min=-1, max=1)]))
    fitting = [t for t in evaluate(service, 30, bowl, "earlier") if float(assignments(t)["x"]) >= 0]
    service.create(external(algorithm=algorithm("auto"), warmStart={"experiments": ["earlier"]}))
    service.delete("experiments/earlier")
    assert service.restart().experiment()["status"]["trialsImported"] == len(fitting)
    assert bowl(assignments(ask(service)[0])) < 0.15**2
    missing = service.request("POST", "experiments", external(name="other", warmStart={"experiments": ["earlier"]}))
    assert missing.status == 422 and "warmStart.experiments[0]" in missing.text


def test_importance_names_the_parameter_that_matters(service):
    service.create(external(maxTrialCount=40, parameters=[parameter(n, min=0, max=1) for n in ("x", "dummy")]))
    assert service.get("experiments/demo/importance") == {"importance": {}}
    evaluate(service, 40, bowl)
    shares = service.get("experiments/demo/importance")["importance"]
    assert shares["dummy"] < 0.05 and sum(shares.values()) == pytest.approx(1)


def test_an_interrupted_trial_is_handed_out_again_under_its_name(service):
    service.create(external())
    heard, unaware = ask(service, 2)
    service.post("experiments/demo/interrupt")
    assert service.post(f"trials/{name_of(heard)}/metrics", {"metrics": {"loss": 9}}) == {"stop": True}
    assert state(tell(service, heard, loss=9)) == "Created"
    assert state(tell(service, unaware, loss=1)) == "Succeeded"
    assert ask(service) == []
    edit(service, suspend=False)
    assert name_of(ask(service)[0]) == name_of(heard)


GOOD_ENTRY = {"parameters": {"x": 0.5}, "metrics": {"loss": 1}}


def test_a_bad_request_names_its_cause_and_changes_nothing(service):
    service.create(external())
    service.create(manifest("local", suspend=True))
    (done,) = evaluate(service, 1)
    trial, finished = f"trials/{name_of(ask(service)[0])}", f"trials/{name_of(done)}"
    before = service.get("trials"), service.get("experiments")
    for path, body, status, cause in [
        ("experiments/demo/ask", {"count": 0}, 422, "count"),
        ("experiments/demo/ask", {"count": "2"}, 422, "count"),
        ("experiments/demo/ask", {"cuont": 2}, 422, "cuont"),
        ("experiments/demo/ask", [], 422, "object"),
        ("experiments/local/ask", {}, 409, "external"),
        ("experiments/absent/ask", {}, 404, "absent"),
        (
            "experiments/demo/import",
            {"trials": [GOOD_ENTRY, {**GOOD_ENTRY, "parameters": {"x": 2}}]},
            422,
            "[1].parameters.x",
        ),
        ("experiments/demo/import", {"trials": [GOOD_ENTRY, {**GOOD_ENTRY, "metrics": {}}]}, 422, "objective"),
        ("experiments/demo/import", {}, 422, "trials"),
        ("experiments/demo/interrupt", {"now": True}, 422, "body"),
        (f"{trial}/metrics", {"metrics": {"los": 1}}, 422, "declares: loss"),
        (f"{trial}/metrics", {"metrics": {"loss": "low"}}, 422, "metrics.loss"),
        (f"{trial}/metrics", {"metrics": {"loss": 1}, "step": 1.5}, 422, "step"),
        (f"{trial}/metrics", {"points": [{"metrics": {"loss": 1}}, {"metrics": 3}]}, 422, "points[1].metrics"),
        (f"{trial}/metrics", '{"metrics": {"loss": NaN}}', 400, "bare NaN"),
        (f"{trial}/tell", {}, 422, "failed"),
        (f"{trial}/tell", {"metrics": {"loss": 1}, "failed": "x"}, 422, "not both"),
        (f"{trial}/tell", {"metrics": {"loss": None}}, 422, "metrics.loss"),
        (f"{trial}/retry", None, 409, "not finished"),
        (f"{finished}/metrics", {"metrics": {"loss": 0}}, 409, "Succeeded"),
        (f"{finished}/kill", None, 409, "Succeeded"),
        ("trials/absent/tell", {"failed": "x"}, 404, "absent"),
    ]:
        reply = service.request("POST", path, body)
        assert (reply.status, cause in reply.text) == (status, True), (path, body, reply.text)
    assert (service.get("trials"), service.get("experiments")) == before


def test_the_last_tell_of_a_finite_space_ends_the_experiment_without_another_ask(service):
    service.create(external(parameters=[parameter("x", "int", min=1, max=2)]))
    evaluate(service, 2)
    assert condition(service.experiment())["reason"] == "ExperimentSuggestionEndReached"


def test_a_slow_suggestion_delays_no_other_request_nor_the_services_end(service):
    space = [parameter(f"p{n}", min=0, max=1) for n in range(10)]
    service.create(
        external(
            name="slow", algorithm=algorithm("auto"), parameters=space, maxTrialCount=None, parallelTrialCount=10_000
        )
    )
    service.create(external())
    (running,) = ask(service, name="slow")
    rng = random.Random(1)
    past = [{"parameters": {p["name"]: rng.random() for p in space}, "metrics": {"loss": n}} for n in range(100)]
    service.post("experiments/slow/import", {"trials": past})

    def commands():
        return re.search(r"^trimpot_commands_total (\d+)", service.get("/metrics"), re.M)[1]

    before = commands()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(service.request, "POST", "experiments/slow/ask", {"count": 9999})
        wait_until(lambda: commands() != before)
        assert state(evaluate(service, 1)[0]) == state(tell(service, running, loss=1)) == "Succeeded"
        service.stop()
    assert service.start().experiment("slow")["status"]["trials"] == 1  # so the sampler was still at work
