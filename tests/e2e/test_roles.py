"""Every route of the OpenAPI document, with every role, inside and outside the token's namespace."""

import json
import re

import pytest

from harness import API, manifest, wait_until
from workers import ask, external, name_of

ROLES = ["reader", "worker", "editor", "owner"]

# The least role of each operation, by its operationId. A new route fails the test until it is entered here.
OPERATIONS = {
    "anyone": "checkHealth",
    "reader": """
        readExperiment listExperiment listAllExperiment readTrial listTrial listAllTrial
        readSuggestion listSuggestion listAllSuggestion readPod listPod listAllPod readLogOfPod
        readConfigMap listConfigMap listAllConfigMap readSecret listSecret listAllSecret
        readNamespace listAllNamespace listEvent listAllEvent
        readMetricsOfTrial readLogOfTrial listLogsOfTrial listFilesOfTrial readFileOfTrial
        exportExperiment readImportanceOfExperiment readCurvesOfExperiment
        readManifestOfExperiment listQueueOfExperiment readCommandOfTrial
        readAdviceOfExperiment
        readSession signIn signOut readEndpoint readCapabilities readFigures readManifestSchema
        readVersion listCoreVersions listCoreResources listGroups readGroup listKatibResources
        readTrainJob listTrainJob listAllTrainJob readClusterTrainingRuntime listAllClusterTrainingRuntime
        readTrainerGroup listTrainerResources readTrainerVersion
        readOpenApi readOpenApiV2 listOpenApi readCoreOpenApi readKatibOpenApi
    """,
    "worker": "askExperiment reportTrial tellTrial addToLogOfTrial uploadFileOfTrial makeFolderOfTrial",
    "editor": """
        createExperiment replaceExperiment patchExperiment deleteExperiment previewExperiment
        importIntoExperiment interruptExperiment killTrial retryTrial
        queuePointInExperiment removePointFromExperiment
        invalidateTrial invalidateTrialsOfExperiment
        createConfigMap replaceConfigMap patchConfigMap deleteConfigMap
        createSecret replaceSecret patchSecret deleteSecret createNamespace patchNamespace
    """,
    "owner": "backUp createToken listTokens revokeToken",
}
LEAST_ROLE = {operation: role for role, operations in OPERATIONS.items() for operation in operations.split()}


def new_token(service, name, role, namespaces=None, **more):
    body = {"name": name, "role": role, **({"namespaces": namespaces} if namespaces else {}), **more}
    return service.post("/trimpot/v1/tokens", body)["token"]


def document(kind, name, namespace, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, **fields}


def populate(service, namespace):
    """One object of each kind, called after the namespace. Returns the name of its running trial."""
    service.namespace = namespace
    service.create(external(name=namespace))
    service.create(document("ConfigMap", namespace, namespace, data={"key": "value"}))
    service.create(document("Secret", namespace, namespace, stringData={"key": "value"}))
    return name_of(ask(service, name=namespace)[0])


def test_every_route_with_every_role(service):
    trials = {namespace: populate(service, namespace) for namespace in ("inside", "outside")}
    tokens = {role: new_token(service, f"a-{role}", role, None if role == "owner" else ["inside"]) for role in ROLES}
    paths = service.get("/trimpot/v1/openapi.json")["paths"]
    routes = {
        operation["operationId"]: (method.upper(), path, operation)
        for path in paths
        for method, operation in paths[path].items()
    }
    assert set(routes) == set(LEAST_ROLE), "enter each new route's least role in OPERATIONS"
    before = service.get(f"{API}/namespaces/outside/experiments/outside")

    def send(method, template, namespace, token):
        name = trials[namespace] if re.search("/(trials|pods)/", template) else namespace
        path = re.sub(r"{\w+}", "file", template.replace("{namespace}", namespace).replace("{name}", name))
        # No write accepts this body, so a request that is let in is still refused, but for another reason.
        body = None if method == "GET" else [] if method != "POST" or "namespaces" in path else {}
        reply = service.request(method, path, body, token=token)
        assert reply.status < 500, (method, path, reply.text)
        return reply

    for name, (method, template, operation) in routes.items():
        least = LEAST_ROLE[name]
        assert operation["x-trimpot-role"] == least, name
        assert (send(method, template, "inside", None).status == 401) == (least != "anyone"), name
        names_a_namespace = "/namespaces/{" in template
        for role, token in tokens.items():
            may = least == "anyone" or ROLES.index(role) >= ROLES.index(least)
            for namespace in ("inside", "outside") if names_a_namespace else ("inside",):
                reply = send(method, template, namespace, token)
                allowed = may and (namespace == "inside" or role == "owner")
                assert reply.status != 401 and (reply.status != 403) == allowed, (name, role, namespace, reply.text)
                if namespace == "inside" and role != "owner" and "OpenApi" not in name and "Schema" not in name:
                    assert "outside" not in reply.text, (name, role)
                if allowed and name in SHOW_SOMETHING:
                    assert "inside" in reply.text, (name, role)
    assert service.get(f"{API}/namespaces/outside/experiments/outside") == before


SHOW_SOMETHING = {
    f"listAll{kind}" for kind in ("Experiment", "Trial", "Suggestion", "Pod", "ConfigMap", "Secret", "Namespace")
}


def events(stream):
    return (json.loads(line) for line in stream)


def test_watches_selectors_and_figures_show_nothing_of_other_namespaces(service):
    token = new_token(service, "ada", "reader", ["inside"])
    populate(service, "outside")
    with service.open("GET", f"{API}/experiments", token=token, watch=1) as watch:
        service.create(external(name="second"))
        service.delete("experiments/second")
        populate(service, "inside")
        assert name_of(next(events(watch))["object"]) == "inside"
    for query in [
        {"fieldSelector": "metadata.namespace=outside"},
        {"labelSelector": "katib.kubeflow.org/experiment=outside"},
    ]:
        assert service.get(f"{API}/trials", token=token, **query)["items"] == []
    page = service.get(f"{API}/experiments", token=token, limit=1)
    assert list(map(name_of, page["items"])) == ["inside"] and "continue" not in page["metadata"]
    assert list(map(name_of, service.get("/api/v1/namespaces", token=token)["items"])) == ["inside"]
    figures = service.get("/metrics", token=token)
    assert "\ntrimpot_trials_running 1\n" in figures and "_total" not in figures
    wait_until(lambda: service.figure("trimpot_trials_running") == 2)


@pytest.mark.parametrize("end", ["revoked", "expired"])
def test_the_end_of_a_token_ends_its_cookie_watch_and_followed_log(service, end):
    trial = populate(service, "default")
    token = new_token(service, "ada", "editor", **({"expires": "3s"} if end == "expired" else {}))
    cookie = {"Cookie": service.request("POST", "/trimpot/v1/session", token=token).headers["Set-Cookie"].split(";")[0]}
    assert token not in cookie["Cookie"]
    assert service.get("/trimpot/v1/session", token=None, headers=cookie)["name"] == "ada"
    with (
        service.open("GET", "/api/v1/configmaps", token=None, headers=cookie, watch=1) as watch,
        service.open("GET", f"trials/{trial}/log", token=token, follow=1) as log,
    ):
        assert (watch.status, log.status) == (200, 200)
        if end == "revoked":
            service.delete("/trimpot/v1/tokens/ada")
        assert [event["type"] for event in events(watch)] == ["ADDED"]
        with pytest.raises(Exception, match="IncompleteRead"):
            log.read()
    for _ in range(2):
        assert service.request("GET", "experiments", token=token).status == 401
        assert service.request("GET", "experiments", token=None, headers=cookie).status == 401
        service.restart(kill=True)
    again = new_token(service, "ada", "editor")
    assert service.request("GET", "experiments", token=None, headers=cookie).status == 401
    assert service.request("GET", "experiments", token=again).status == 200


def test_the_token_command_and_what_is_stored(trimpot, start_service):
    data = trimpot.folder / ".trimpot"
    token = trimpot(
        "token", "create", "ada", "--role", "editor", "-n", "a", "-n", "b", "--expires", "30d"
    ).stdout.strip()
    service = start_service(data=data)
    session = service.get("/trimpot/v1/session", token=token)
    assert [session[key] for key in ("name", "role", "namespaces", "runners")] == [
        "ada",
        "editor",
        ["a", "b"],
        ["external"],
    ]
    assert re.search(rf"ada +editor +a,b +{session['expires']} +owner", service.cli("token", "list").stdout)
    assert "role editor" in service.cli("token", "list", env={"TRIMPOT_TOKEN": token}, status=1).stderr
    assert "already exists" in service.cli("token", "create", "ada", "--role", "reader", status=1).stderr
    assert not any(token.encode() in path.read_bytes() for path in data.iterdir() if path.is_file())
    assert (data / "named-tokens.json").stat().st_mode & 0o777 == 0o600
    service.cli("token", "revoke", "ada")
    assert "no named token" in service.cli("token", "revoke", "ada", status=1).stderr
    assert "owner: revoke token ada" in service.log and token not in service.log

    service.stop()
    (data / "named-tokens.json").write_text('{"tokens": [{"name": "ada"}]}')
    assert "named-tokens.json is damaged" in trimpot("serve", "--listen", "127.0.0.1:0", status=1).stderr


def test_tokens_that_are_refused(service):
    cases = [
        ("name", {"name": "a/b"}),
        ("name", {"name": "owner"}),
        ("role", {"role": "trial"}),
        ("namespaces", {"namespaces": []}),
        ("namespaces", {"namespaces": "vision"}),
        ("namespaces[0]", {"namespaces": ["*"]}),
        ("namespaces", {"role": "owner", "namespaces": ["a"]}),
        ("namespace", {"namespace": "a"}),
        ("expires", {"expires": "soon"}),
        ("expires", {"expires": "2001-01-01T00:00:00Z"}),
        ("expires", {"expires": ""}),
    ]
    for field, change in cases:
        reply = service.request("POST", "/trimpot/v1/tokens", {"name": "ada", "role": "reader", **change})
        assert (reply.status, reply.json["details"]["causes"][0]["field"]) == (422, field), change
    assert service.get("/trimpot/v1/tokens") == {"items": []}


JOB = {
    "apiVersion": "batch/v1",
    "kind": "Job",
    "spec": {"template": {"spec": {"containers": [{"name": "main", "command": ["true"]}]}}},
}


def from_config_map(kept, namespace="default", **spec):
    source = {"configMapName": kept, "configMapNamespace": namespace, "templatePath": "job"}
    return manifest(trialTemplate={"configMap": source, "primaryContainerName": "main"}, suspend=True, **spec)


def test_an_editor_cannot_choose_what_runs_with_the_services_rights(service):
    token = new_token(service, "ada", "editor", ["default"])

    def status(method, path, body=None):
        return service.request(method, path, body, token=token).status

    for runner in ("local", "slurm", "kubernetes", None):
        wanted = manifest(runner=runner, trialTemplate={"command": ["true"], "image": "debian"})
        reply = service.request("POST", "experiments", wanted, token=token)
        assert reply.status == 403 and "editorRunners" in reply.text

    variable = {"name": "BASH_ENV", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "k"}}}
    service.create(manifest(trialTemplate={"command": ["true"], "env": [variable]}, suspend=True))
    assert (
        status("PATCH", "experiments/demo", {"spec": {"maxTrialCount": 9}, "metadata": {"labels": {"a": "b"}}}) == 200
    )
    assert "ada: patch Experiment default/demo: metadata.labels, spec.maxTrialCount" in service.log
    assert status("PATCH", "experiments/demo", {"metadata": {"annotations": {"trimpot/path": "/tmp"}}}) == 403
    assert status("PATCH", "experiments/demo", {"spec": {"cost": {"max": 9}, "confirm": {"trialCount": 2}}}) == 200
    assert status("PATCH", "experiments/demo", {"spec": {"cost": {"metricName": "tokens"}}}) == 403
    assert status("PATCH", "experiments/demo", {"spec": {"initialTrials": [{"x": 0}]}}) == 403
    assert status("PATCH", "experiments/demo", {"spec": {"trialTemplate": {"command": ["false"]}}}) == 403
    secrets, maps = "/api/v1/namespaces/default/secrets", "/api/v1/namespaces/default/configmaps"
    assert status("POST", secrets, document("Secret", "keys", "default")) == 403
    assert status("POST", secrets, document("Secret", "other", "default")) == 201

    assert status("POST", maps, document("ConfigMap", "jobs", "default", data={"job": json.dumps(JOB)})) == 201
    service.namespace = "private"
    service.create(from_config_map("jobs", name="secret-project"))
    reply = service.request("PATCH", f"{maps}/jobs", {"data": {"job": ""}}, token=token)
    assert reply.status == 403 and "secret-project" not in reply.text
    assert status("DELETE", f"{maps}/jobs") == 403


def test_the_configuration_opens_a_runner_and_no_other_namespace(start_service):
    service = start_service(config={"editorRunners": ["local"]})
    token = new_token(service, "ada", "editor", ["default"])
    assert set(service.get("/trimpot/v1/session", token=token)["runners"]) == {"local", "external"}
    service.post("experiments", manifest(maxTrialCount=1), token=token)
    assert service.wait()["status"]["trialsSucceeded"] == 1
    assert "ada: create Experiment default/demo" in service.log
    assert service.restart().experiment()["status"]["createdBy"] == "ada"

    service.create(document("ConfigMap", "jobs", "private", data={"job": json.dumps(JOB)}))
    for path in ("experiments", "/trimpot/v1/namespaces/default/preview"):
        there, absent = (
            service.request("POST", path, from_config_map(n, "private"), token=token) for n in ("jobs", "none")
        )
        assert there.status == 403 and there.text == absent.text
