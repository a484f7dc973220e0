"""The resource routes: creating, editing, listing and watching, and what bad requests leave unchanged."""

import base64
import json
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from harness import API, assignments, manifest, require, wait_until

CORE = "/api/v1/namespaces/default"
YAML = {"Content-Type": "application/yaml"}
JSON_PATCH = {"Content-Type": "application/json-patch+json"}


def external(name="demo", labels=None, **spec):
    document = manifest(name, runner="external", **spec)
    document["metadata"]["labels"] = labels or {}
    return document


def core_object(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


def names(listing):
    return [item["metadata"]["name"] for item in listing["items"]]


def next_event(stream):
    event = json.loads(stream.readline())
    return event["type"], event["object"]


def test_curl_alone_creates_reports_and_finds_the_optimum(service, trimpot):
    curl = require("curl")
    push = (
        'curl -sSf -H "Authorization: Bearer $TRIMPOT_TOKEN" -d \'{"metrics": {"loss": ${trialParameters.x}}}\' '
        f'"$TRIMPOT_URL{API}/namespaces/$TRIMPOT_NAMESPACE/trials/$TRIMPOT_TRIAL/metrics"'
    )
    document = manifest(script=push, parallelTrialCount=3, metricsCollectorSpec={"collector": {"kind": "Push"}})
    path = trimpot.write("demo.yaml", yaml.safe_dump(document))
    command = [curl, "-sSf", "-H", f"Authorization: Bearer {service.token}"]
    url = f"{service.url}{API}/namespaces/default/experiments"
    subprocess.run([*command, url, "-H", "Content-Type: application/yaml", "--data-binary", f"@{path}"], check=True)
    service.wait()
    status = json.loads(subprocess.check_output([*command, f"{url}/demo"]))["status"]
    best = min(service.trials(), key=lambda trial: float(assignments(trial)["x"]))
    assert (status["trialsSucceeded"], status["currentOptimalTrial"]["bestTrialName"]) == (3, best["metadata"]["name"])


def test_faults_come_all_at_once_with_their_lines(service):
    text = yaml.safe_dump(external(maxTrialCuont=3, parallelTrialCount=0), sort_keys=False)
    reply = service.request("POST", "experiments", text, headers=YAML)
    assert (reply.status, reply.json["reason"], reply.json["details"]["name"]) == (422, "Invalid", "demo")
    causes = reply.json["details"]["causes"]
    assert {cause["field"] for cause in causes} == {"spec.maxTrialCuont", "spec.parallelTrialCount"}
    for cause in causes:
        assert cause["field"].removeprefix("spec.") in text.splitlines()[cause["line"] - 1]
        assert cause["message"] in reply.json["message"]
    assert service.get("experiments")["items"] == []


def test_field_validation_warns_or_ignores(service):
    warned = service.request("POST", "experiments", external("a", extra=1), fieldValidation="Warn")
    assert warned.status == 201
    assert warned.headers["Warning"].startswith('299 - "spec.extra')
    ignored = service.request("POST", "experiments", external("b", extra=1), fieldValidation="Ignore")
    assert "Warning" not in ignored.headers
    assert "extra" not in ignored.json["spec"]


def test_bodies_as_people_save_them_and_yaml_replies(service):
    document = external(parameters=[{"name": "é", "parameterType": "discrete", "feasibleSpace": {"list": [7, 8]}}])
    text = json.dumps(document, ensure_ascii=False, indent=1).replace("7", "0.10").replace("\n", "\r\n")
    for body, headers in [(text.encode("utf-8-sig"), {}), (text.encode("utf-16"), YAML)]:
        [parameter] = service.post("experiments", body, headers=headers, dryRun="All")["spec"]["parameters"]
        assert (parameter["name"], parameter["feasibleSpace"]["list"]) == ("é", ["0.10", "8"])
    service.create(document)
    copy = yaml.safe_load(service.get("experiments/demo", headers={"Accept": "application/yaml"}))
    assert copy["spec"] == service.experiment()["spec"]
    copy["metadata"]["name"] = "clone"
    assert service.create(copy)["spec"] == copy["spec"]


def test_dry_runs_store_nothing(service):
    assert service.post("experiments", external(), dryRun="All")["metadata"]["name"] == "demo"
    assert service.request("GET", "experiments/demo").status == 404
    service.create(external())
    assert service.patch("experiments/demo", {"spec": {"maxTrialCount": 9}}, dryRun="All")["spec"]["maxTrialCount"] == 9
    service.delete("experiments/demo", dryRun="All")
    service.call("DELETE", "experiments/demo", {"dryRun": ["All"]})
    assert service.experiment()["spec"]["maxTrialCount"] == 3


def test_put_and_every_kind_of_patch(service):
    applying = {"Content-Type": "application/apply-patch+yaml"}
    assert service.request("PATCH", "experiments/demo", external(), headers=applying).status == 201
    edits = [
        ("PUT", external(maxTrialCount=4), {}),
        ("PATCH", {"spec": {"maxTrialCount": 5}}, {}),
        ("PATCH", {"spec": {"maxTrialCount": 6}}, {"Content-Type": "application/strategic-merge-patch+json"}),
        ("PATCH", [{"op": "replace", "path": "/spec/maxTrialCount", "value": 7}], JSON_PATCH),
        ("PATCH", yaml.safe_dump(external(maxTrialCount=8)), applying),
    ]
    for count, (method, body, headers) in enumerate(edits, 4):
        assert service.call(method, "experiments/demo", body, headers=headers)["spec"]["maxTrialCount"] == count


def test_only_another_edit_is_a_conflict(service):
    read = service.create(external())
    service.post("experiments/demo/ask", {})
    read["spec"]["maxTrialCount"] = 4
    service.call("PUT", "experiments/demo", read)
    read["spec"]["maxTrialCount"] = 5
    assert service.request("PUT", "experiments/demo", read).status == 409
    assert service.request("PATCH", "experiments/demo", read).status == 409
    stale = {"preconditions": {"resourceVersion": read["metadata"]["resourceVersion"]}}
    assert service.request("DELETE", "experiments/demo", stale).status == 409
    assert service.experiment()["spec"]["maxTrialCount"] == 4


@pytest.mark.parametrize(("path", "count"), [("experiments/demo", 64), (f"{CORE}/configmaps/demo", 160)])
def test_simultaneous_patches_all_take_effect(service, path, count):
    service.create(external())
    service.create(core_object("ConfigMap", "demo"))
    labels = {f"l{i}": "x" for i in range(count)}
    together = threading.Barrier(count)

    def add_label(key):
        together.wait()
        service.patch(path, {"metadata": {"labels": {key: "x"}}})

    with ThreadPoolExecutor(count) as pool:
        list(pool.map(add_label, labels))
    assert service.get(path)["metadata"]["labels"] == labels


def test_secret_values_are_kept_by_edits_and_never_read_back(service):
    secret = core_object("Secret", "s", stringData={"A": "first-value", "B": "second-value"})
    secret["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(secret)}
    path = f"{CORE}/secrets/s"
    copy = [{"op": "add", "path": "/metadata/annotations", "value": {}}]
    copy += [{"op": "copy", "from": "/data/A", "path": "/metadata/annotations/a"}]
    seen = [
        service.create(secret),
        service.patch(path, {"stringData": {"B": "third-value"}}),
        service.patch(path, copy, headers=JSON_PATCH),
        service.call("PUT", path, service.get(path)),
        service.get("/api/v1/secrets"),
    ]
    document = manifest(script="echo $A $B loss=1", maxTrialCount=1)
    document["spec"]["trialTemplate"]["env"] = [
        {"name": key, "valueFrom": {"secretKeyRef": {"name": "s", "key": key}}} for key in "AB"
    ]
    seen += [service.run(document), service.trials(), service.delete(path)]
    for value in ["first-value", "third-value"]:
        assert value in service.get(f"trials/{service.trials()[0]['metadata']['name']}/log")
        assert value not in json.dumps(seen)
        assert base64.b64encode(value.encode()).decode() not in json.dumps(seen)


def test_selectors_pages_and_namespaces(service):
    for name, team in zip("abcde", "xyxyx"):
        service.create(external(name, {"team": team}))
    service.post(f"{API}/namespaces/other/experiments", external("f", {"team": "x"}))
    assert names(service.get("experiments", labelSelector="team notin (x)")) == ["b", "d"]
    assert names(service.get("experiments", fieldSelector="metadata.name=c")) == ["c"]
    assert names(service.get(f"{API}/experiments", fieldSelector="metadata.namespace!=default")) == ["f"]
    assert names(service.get("/api/v1/namespaces")) == ["default", "other"]
    first = service.get(f"{API}/experiments", labelSelector="team=x", limit=2)
    service.delete("experiments/a")
    second = service.get(
        f"{API}/experiments", labelSelector="team=x", limit=2, **{"continue": first["metadata"]["continue"]}
    )
    assert (names(first), names(second)) == (["a", "c"], ["e", "f"])
    assert second["metadata"] == {"resourceVersion": first["metadata"]["resourceVersion"]}


def test_long_lists_and_watches_are_whole_and_brief_leaves_out_what_grows(service):
    count = 600
    service.create(external(maxTrialCount=count, parallelTrialCount=count))
    version = service.get("trials")["metadata"]["resourceVersion"]
    asked = []
    wait_until(
        lambda: asked.extend(names(service.post("experiments/demo/ask", {"count": count}))) or len(asked) == count
    )
    assert names(service.get("trials")) == asked
    for start in [{}, {"resourceVersion": version}]:
        with service.open("GET", "trials", watch="true", **start) as stream:
            assert sorted(next_event(stream)[1]["metadata"]["name"] for _ in asked) == sorted(asked)
    assert len(service.experiment()["status"]["runningTrialList"]) == count
    for brief in [service.get("experiments/demo", brief=1), service.get("experiments", brief=1)["items"][0]]:
        assert "runningTrialList" not in brief["status"]
        assert brief["status"]["trialsRunning"] == count


def test_a_watch_sees_changes_and_resumes_after_a_restart(service):
    service.create(core_object("ConfigMap", "old"))
    with service.open("GET", f"{CORE}/configmaps", watch="true", labelSelector="!hidden") as stream:
        assert next_event(stream)[0] == "ADDED"
        service.post(
            f"{CORE}/configmaps", {**core_object("ConfigMap", ""), "metadata": {"name": "h", "labels": {"hidden": "1"}}}
        )
        changes = [
            ("ADDED", lambda: service.create(core_object("ConfigMap", "new"))),
            ("MODIFIED", lambda: service.patch(f"{CORE}/configmaps/new", {"data": {"a": "b"}})),
            ("DELETED", lambda: service.delete(f"{CORE}/configmaps/new")),
        ]
        for expected, change in changes:
            change()
            kind, seen = next_event(stream)
            assert (kind, seen["metadata"]["name"]) == (expected, "new")
        service.delete(f"{CORE}/configmaps/h")
        service.restart()
        assert stream.read() == b""
    service.delete(f"{CORE}/configmaps/old")
    since = {"resourceVersion": seen["metadata"]["resourceVersion"], "labelSelector": "!hidden"}
    with service.open("GET", f"{CORE}/configmaps", watch="true", timeoutSeconds=1, **since) as stream:
        kind, seen = next_event(stream)
        assert (kind, seen["metadata"]["name"], stream.read()) == ("DELETED", "old", b"")


def test_an_experiments_events_coalesce_and_end_in_its_final_state(service):
    service.create(external(maxTrialCount=40))
    start = time.monotonic()
    with service.open("GET", "experiments", watch="true", brief="true") as stream:
        for _ in range(40):
            [trial] = names(service.post("experiments/demo/ask", {}))
            service.post(f"trials/{trial}/tell", {"metrics": {"loss": 1}})
        events = 1
        while next_event(stream)[1]["status"].get("trialsSucceeded") != 40:
            events += 1
    assert events <= 3 + 5 * (time.monotonic() - start)  # they come a quarter of a second apart, however many changes


def test_preview_renders_a_trial_and_stores_nothing(service):
    preview = service.post("/trimpot/v1/namespaces/default/preview", manifest())
    assert preview["parameterAssignments"] == [{"name": "x", "value": "0"}]
    assert preview["job"]["spec"]["template"]["spec"]["containers"][0]["command"][-1] == "echo loss=0"
    assert service.request("POST", "/trimpot/v1/namespaces/default/preview", manifest(parameters=[])).status == 422
    assert service.get("experiments")["items"] == []


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(12))
ELSEWHERE = {**external(), "metadata": {"name": "b", "namespace": "other"}}

BAD_REQUESTS = [
    ("POST", "experiments", None, {}, 400, "no body"),
    ("POST", "experiments", "{", {}, 400, "not valid JSON"),
    ("POST", "experiments", b'{"a": "\xff"}', {}, 400, "not valid JSON"),
    ("POST", "experiments", [], {}, 422, "mapping"),
    ("POST", "experiments", yaml.safe_dump(external("b")), {}, 400, "application/yaml"),
    ("POST", "experiments", yaml.safe_dump_all([external("b"), external("c")]), YAML, 400, "2 documents"),
    ("POST", "experiments", external(), {}, 409, "exists"),
    ("POST", "experiments", ELSEWHERE, {}, 400, "metadata.namespace"),
    ("POST", f"{API}/namespaces/../experiments", external("b"), {}, 422, "namespace"),
    ("POST", "experiments?dryRun=yes", external("b"), {}, 400, "dryRun"),
    ("POST", "experiments", "[" * 100_000, {}, 400, "limit of 64"),
    ("POST", "experiments", "[" * 100_000, YAML, 400, "limit of 64"),
    ("POST", "experiments", ALIAS_BOMB, YAML, 413, "nodes"),
    ("POST", "experiments", " " * (5 << 20), {}, 413, "limit of 4194304 bytes"),
    (
        "POST",
        f"{CORE}/secrets",
        b"k8s\0\x12\xff",
        {"Content-Type": "application/vnd.kubernetes.protobuf"},
        400,
        "protobuf",
    ),
    ("PUT", "experiments/demo", external("b"), {}, 400, "metadata.name"),
    ("PUT", "experiments/b", external("b"), {}, 404, "not found"),
    ("PATCH", "experiments/demo", {"spec": {"objective": {"type": "maximize"}}}, {}, 422, "spec.objective.type"),
    ("PATCH", "experiments/demo", {"spec": None}, {}, 422, "spec"),
    ("PATCH", "experiments/demo", {"metadata": {"name": None, "generateName": "x"}}, {}, 400, "metadata.name"),
    ("PATCH", "experiments/demo", {"metadata": {"resourceVersion": "x"}}, {}, 422, "resourceVersion"),
    ("PATCH", "experiments/demo", {"metadata": {"uid": "other"}}, {}, 409, "uid"),
    ("PATCH", "experiments/demo", [], {}, 400, "mapping"),
    ("PATCH", "experiments/demo", {}, {"Content-Type": "text/plain"}, 415, "merge-patch"),
    ("PATCH", "experiments/demo", [{"op": "remove", "path": "/x"}], JSON_PATCH, 422, "operation 1"),
    ("DELETE", "experiments/demo%00x", None, {}, 404, "not found"),
    ("DELETE", "experiments/demo", {"dryRun": "All"}, {}, 422, "dryRun"),
    ("DELETE", "experiments/demo", {"preconditions": {"uid": "other"}}, {}, 409, "uid"),
    ("DELETE", "trials/TRIAL", None, {}, 405, "takes GET"),
    ("GET", "nothing", None, {}, 404, "nothing at"),
    ("GET", "experiments/%FF", None, {}, 404, "not found"),
    ("GET", "trials?labelSelector=a+in+b", None, {}, 400, "labelSelector"),
    ("GET", "trials?fieldSelector=spec.x=1", None, {}, 400, "fieldSelector"),
    ("GET", "trials?limit=-1", None, {}, 400, "limit"),
    ("GET", "trials?continue=x", None, {}, 400, "continue"),
    ("GET", "trials?watch=maybe", None, {}, 400, "watch"),
    ("GET", "trials?watch=1&resourceVersion=999999", None, {}, 410, "list again"),
    ("GET", "experiments/demo/export?format=xls", None, {}, 400, "csv or json"),
    ("GET", "trials/TRIAL/log?tailLines=x", None, {}, 400, "tailLines"),
    ("POST", "experiments/demo/ask", {"count": -1}, {}, 422, "count"),
    ("POST", "experiments/demo/ask?dryRun=All", {}, {}, 400, "dryRun"),
    ("POST", "experiments/demo/ask", {}, {"Idempotency-Key": "k" * 256}, 400, "Idempotency-Key"),
    ("POST", "experiments/b/ask", {}, {}, 404, "not found"),
    ("POST", "experiments/demo/import", {"trials": [{"parameters": {"x": 7}, "metrics": {"loss": 1}}]}, {}, 422, "x"),
    ("POST", "trials/TRIAL/metrics", '{"metrics": {"loss": NaN}}', {}, 400, 'the string "NaN"'),
    (
        "POST",
        "trials/TRIAL/metrics",
        {"points": [{"metrics": {"loss": 1}}, {"metrics": {"loss": []}}]},
        {},
        422,
        "loss",
    ),
    ("POST", "trials/TRIAL/tell", {}, {}, 422, "metrics"),
    ("POST", "trials/TRIAL/tell", {"metrics": {"loss": "low"}}, {}, 422, "loss"),
    ("POST", "trials/TRIAL/retry", None, {}, 409, "finish"),
]


def test_bad_requests_name_the_cause_and_change_nothing(service):
    service.create(external())
    [trial] = names(service.post("experiments/demo/ask", {}))

    def everything():
        return [service.get(path) for path in [f"{API}/experiments", "trials", f"trials/{trial}/metrics"]]

    before = everything()
    wrong = []
    for method, path, body, headers, status, cause in BAD_REQUESTS:
        reply = service.request(method, path.replace("TRIAL", trial), body, headers=headers)
        if (reply.status, reply.json.get("code")) != (status, status) or cause not in reply.json["message"]:
            wrong.append(f"{method} {path} {str(body)[:80]}: {reply.text}")
    if wrong:
        pytest.fail("\n".join(wrong))
    assert everything() == before
