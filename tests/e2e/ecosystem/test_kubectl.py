"""The real kubectl, with the file that `trimpot kubeconfig` prints and no other setting."""

import json
import subprocess

import pytest
import yaml

from harness import PATIENCE, manifest, require, wait_until

JOB = {
    "apiVersion": "batch/v1",
    "kind": "Job",
    "spec": {
        "template": {
            "spec": {
                "restartPolicy": "Never",
                "containers": [
                    {
                        "name": "train",
                        "image": "x",
                        "command": ["sh", "-c", "echo start; echo loss=${trialParameters.x}"],
                    }
                ],
            }
        }
    },
}


class Kubectl:
    def __init__(self, service, trimpot):
        self.env = {**trimpot.env, "HOME": str(trimpot.folder)}
        self.env["KUBECONFIG"] = str(trimpot.write("kubeconfig", trimpot("kubeconfig", "--data", service.data).stdout))

    def start(self, *arguments):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen([require("kubectl"), *map(str, arguments)], env=self.env, text=True, **pipes)

    def __call__(self, *arguments, send=None, status=0, warns=False):
        """Returns what it printed. `send` is a manifest for `-f -`. Success must be silent on stderr."""
        child = self.start(*arguments, *(["-f", "-"] if send else []))
        stdout, stderr = child.communicate(send and yaml.safe_dump(send), timeout=PATIENCE)
        assert child.returncode == status, stdout + stderr
        assert status or warns or not stderr, stderr
        return stdout + stderr


@pytest.fixture
def kubectl(service, trimpot):
    return Kubectl(service, trimpot)


def rows(table):
    return [line.split() for line in table.splitlines()]


def test_apply_wait_get_describe_logs_delete(kubectl, service):
    document = manifest(trialTemplate={"trialSpec": JOB})
    document["metadata"] |= {"namespace": "kubeflow", "labels": {"team": "a"}}
    assert "created" in kubectl("create", "namespace", "kubeflow")
    assert "created" in kubectl("apply", send=document)
    kubectl("config", "set-context", "--current", "--namespace=kubeflow")
    kubectl("wait", "--for=condition=Succeeded", "experiment/demo", f"--timeout={PATIENCE}s")

    header, row = rows(kubectl("get", "experiments"))
    assert (header, row[:3]) == (["NAME", "TYPE", "STATUS", "AGE"], ["demo", "Succeeded", "True"])
    assert rows(kubectl("get", "suggestion", "demo"))[1][3:5] == ["3", "3"]
    assert [row[0] for row in rows(kubectl("get", "trials", "-A", "-l", "team=a", "--chunk-size=2"))[1:]] == [
        "kubeflow"
    ] * 3
    assert "No resources" in kubectl("get", "trials", "-l", "team=b", warns=True)
    assert "x=0." in kubectl("get", "trials", "-o", "wide", "--sort-by=.status.number")
    assert len(kubectl("get", "katib", "-o", "name").split()) == 5
    assert yaml.safe_load(kubectl("get", "experiment", "demo", "-o", "yaml"))["status"]["trialsSucceeded"] == 3
    best = kubectl("get", "experiment/demo", "-o", "jsonpath={.status.currentOptimalTrial.bestTrialName}")
    assert best in kubectl("describe", "experiment", "demo")
    assert "TrialSucceeded" in kubectl("describe", "trial", best)
    assert "kubeflow" in kubectl("get", "namespaces")

    assert rows(kubectl("get", "pod", best))[1][:2] == [best, "Succeeded"]
    assert "train" in kubectl("describe", "pod", best)
    log = kubectl("logs", best)
    assert log.startswith("start\nloss=0.")
    assert kubectl("logs", "-f", best, "-c", "metrics-logger-and-collector") == log
    assert kubectl("logs", "-l", f"katib.kubeflow.org/trial={best}", "--tail=1") == log.removeprefix("start\n")
    assert "MethodNotAllowed" in kubectl("delete", "pod", best, status=1)

    assert "deleted" in kubectl("delete", send=document)
    assert "NotFound" in kubectl("get", "experiment", "demo", status=1)


def test_every_way_to_edit(kubectl, service):
    def wanted(count):
        return manifest(trialTemplate={"trialSpec": JOB}, suspend=True, maxTrialCount=count)

    def budget():
        return service.experiment()["spec"]["maxTrialCount"]

    assert "dry run" in kubectl("create", "--dry-run=server", send=wanted(3))
    assert service.get("experiments")["items"] == []
    kubectl("create", "--save-config", send=wanted(3))
    assert "AlreadyExists" in kubectl("create", send=wanted(3), status=1)
    assert kubectl("diff", send=wanted(3)) == ""
    assert "+  maxTrialCount: 4" in kubectl("diff", send=wanted(4), status=1)
    kubectl("apply", "--dry-run=server", send=wanted(4))
    kubectl("delete", "--dry-run=server", "experiment", "demo")
    assert budget() == 3
    kubectl("apply", send=wanted(4))
    assert budget() == 4
    kubectl("apply", "--server-side", send=wanted(5))
    assert budget() == 5
    kubectl("replace", send=wanted(6))
    assert budget() == 6
    for count, kind in [(7, "merge"), (8, "strategic")]:
        kubectl("patch", "experiment", "demo", "--type", kind, "-p", json.dumps({"spec": {"maxTrialCount": count}}))
        assert budget() == count
    operations = [{"op": "replace", "path": "/spec/maxTrialCount", "value": 9}]
    kubectl("patch", "experiment", "demo", "--type", "json", "-p", json.dumps(operations))
    kubectl.env["KUBE_EDITOR"] = "sed -i s/^..maxTrialCount:.9/&0/"
    kubectl("edit", "experiment", "demo")
    assert budget() == 90
    kubectl("label", "experiment", "demo", "a=b")
    assert service.experiment()["metadata"]["labels"] == {"a": "b"}


def test_faults_and_warnings_are_shown(kubectl):
    shown = kubectl("apply", send=manifest(maxTrialCuont=1, parallelTrialCount=0), status=1)
    assert 'did you mean "maxTrialCount"' in shown
    assert "spec.parallelTrialCount" in shown
    shown = kubectl("apply", "--validate=warn", send=manifest(runner="external", extra=1), warns=True)
    assert "Warning: spec.extra" in shown


def test_get_watch_and_wait_follow_changes(kubectl, service):
    service.create(manifest(runner="external", maxTrialCount=1))
    with (
        kubectl.start("get", "trials", "-w", "--no-headers") as trials,
        kubectl.start("get", "experiment", "demo", "-w") as one,
    ):
        try:
            waiter = kubectl.start("wait", "--for=condition=succeeded", "experiment/demo", f"--timeout={PATIENCE}s")
            wait_until(lambda: "trimpot_http_streams 3\n" in service.get("/metrics"), "three watches")
            name = service.post("experiments/demo/ask", {})["items"][0]["metadata"]["name"]
            assert trials.stdout.readline().split()[:2] == [name, "Running"]
            service.post(f"trials/{name}/tell", {"metrics": {"loss": 1}})
            assert trials.stdout.readline().split()[:2] == [name, "Succeeded"]
            assert any("Succeeded" in line for line in one.stdout)
            assert waiter.communicate() == ("experiment.kubeflow.org/demo condition met\n", "")
        finally:
            trials.terminate()
            one.terminate()


def test_config_maps_secrets_and_lists(kubectl, service, trimpot):
    job = yaml.safe_load(yaml.safe_dump(JOB).replace("echo start", "echo $KEY"))
    job["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"secretRef": {"name": "s"}}]
    kubectl("create", "configmap", "templates", "--from-file", trimpot.write("job.yaml", yaml.safe_dump(job)))
    kubectl("create", "secret", "generic", "s", "--from-literal=KEY=héllo")
    assert kubectl("get", "secret", "s", "-o", "jsonpath={.data}") == '{"KEY":""}'
    other = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "other"}, "data": {"a": "1"}}
    document = manifest(trialTemplate={"configMap": {"configMapName": "templates", "templatePath": "job.yaml"}})
    kubectl("apply", send={"apiVersion": "v1", "kind": "List", "items": [other, document]})
    kubectl("apply", send={**other, "data": {"b": "2"}})
    assert service.get("/api/v1/namespaces/default/configmaps/other")["data"] == {"b": "2"}
    service.wait()
    assert kubectl("logs", service.trials()[0]["metadata"]["name"]).startswith("héllo\n")
    kubectl("delete", "cm", "templates")
    kubectl("patch", "experiment", "demo", "--type=merge", "-p", '{"spec": {"suspend": true}}', warns=True)


def test_discovery_and_explain(kubectl):
    assert {"experiments", "trials", "suggestions", "pods"} <= {row[0] for row in rows(kubectl("api-resources"))}
    assert "trimpot" in kubectl("version", warns=True)
    assert "logUniform" in kubectl("explain", "experiment.spec.parameters.feasibleSpace.distribution")
    assert "exitCode" in kubectl("explain", "trials.status", "--recursive")
