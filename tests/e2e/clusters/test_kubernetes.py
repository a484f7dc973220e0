"""The Kubernetes runner against a real cluster, with the rights of conf/kubernetes-rbac.yaml and no more.

Run it with scripts/test-kubernetes.
"""

import base64
import contextlib
import json
import os
import secrets
import socket
import sys
import urllib.request
from pathlib import Path

import pytest
import yaml
from kubernetes_cluster import API_PORT, HOST, KubernetesCluster, run
from kubernetes_images import SHELL_IMAGE, TRIMPOT_IMAGE

from harness import (
    API,
    ROOT,
    Service,
    algorithm,
    assignments,
    condition,
    manifest,
    observed,
    state,
    unavailable,
    wait_until,
)
from jobs import train_job
from runner_conformance import (
    UNTIL_STOPPED,
    AllPodsConformance,
    RunnerConformance,
    RunnerUnderTest,
    X,
    grid,
    indexed_job,
    outcomes,
    replicated,
)
from workers import name_of

SECOND_TIME_LUCKY = 'cd "$TRIMPOT_TRIAL_DIR"; if [ -e tried ]; then echo loss=5; exit; fi; touch tried; echo loss=1; '
PUSH = (
    'wget -qO- --header "Authorization: Bearer $TRIMPOT_TOKEN" --header "Content-Type: application/json" --post-data'
    f' "{{\\"metrics\\": {{\\"loss\\": $loss}}}}"'
    f" $TRIMPOT_URL{API}/namespaces/$TRIMPOT_NAMESPACE/trials/$TRIMPOT_TRIAL/metrics"
)


@pytest.fixture(scope="module")
def cluster():
    return KubernetesCluster(os.environ.get("TEST_CLUSTER") or unavailable("run this with scripts/test-kubernetes"))


class Runner(RunnerUnderTest):
    """A service whose trials run in a namespace of their own."""

    def __init__(self, cluster, sandbox):
        self.cluster, self.sandbox, self.namespace = cluster, sandbox, f"test-{secrets.token_hex(4)}"
        self.token = cluster.add_namespace(self.namespace)
        self.core = f"/api/v1/namespaces/{self.namespace}"
        self.jobs = f"/apis/batch/v1/namespaces/{self.namespace}/jobs"
        service = Service(sandbox, namespace=self.namespace)
        service.arguments = ["--listen", f"0.0.0.0:{service.port}"]
        service.config = {
            "allowInsecure": True,
            "publicUrl": f"http://{HOST}:{service.port}",
            "kubernetes": {"kubeconfig": "kubeconfig", "sidecarImage": TRIMPOT_IMAGE},
        }
        super().__init__("kubernetes", service, self.live_pods, {"image": SHELL_IMAGE})
        self.use_credentials({"token": self.token})

    def use_credentials(self, user, **cluster):
        self.sandbox.write("kubeconfig", self.cluster.kubeconfig(user, **cluster))

    def configure(self, **settings):
        self.service.config["kubernetes"] |= settings
        self.service.restart()

    def share_trial_folders(self):
        self.configure(trialsVolume={"hostPath": {"path": str(self.service.data / "trials")}})

    def signal(self, name):
        """Makes a file beside the one trial's `started`; see share_trial_folders."""
        next(self.service.data.glob("trials/**/started")).with_name(name).touch()

    def pods(self):
        return self.cluster.items(f"{self.core}/pods")

    def live_pods(self):
        return [name_of(pod) for pod in self.pods() if pod["status"]["phase"] not in ("Succeeded", "Failed")]

    def objects(self):
        paths = [self.jobs, f"{self.core}/pods", f"{self.core}/secrets"]
        return [name_of(item) for path in paths for item in self.cluster.items(path)]

    def wait_for_log(self, text):
        [trial] = self.service.wait_for_trials(1)
        self.wait_for_output(trial, text)


@pytest.fixture
def runner(cluster, trimpot):
    runner = Runner(cluster, trimpot)
    with contextlib.closing(runner.service):
        runner.service.start()
        yield runner
    cluster.request("DELETE", runner.jobs, {"propagationPolicy": "Background"})
    cluster.request("DELETE", f"{runner.core}/pods", {"gracePeriodSeconds": 1})


def container(script, name="main", **fields):
    return {"name": name, "image": SHELL_IMAGE, "command": ["sh", "-c", script], **fields}


def job(*containers, backoff_limit=0, **pod):
    template = {"spec": {"restartPolicy": "Never", "containers": list(containers), **pod}}
    spec = {"backoffLimit": backoff_limit, "template": template}
    return {"trialSpec": {"apiVersion": "batch/v1", "kind": "Job", "spec": spec}}


def define_kind(cluster, group, version, kind):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": f"{kind.lower()}s"},
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    definition = {"metadata": {"name": f"{kind.lower()}s.{group}"}, "spec": spec}
    cluster.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
    wait_until(lambda: group in str(cluster.request("GET", "/apis")), "the kind to be served")


def run_pod_for(runner, owner, name, template):
    """What an operator does."""
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    metadata = {**template.get("metadata", {}), "name": f"{name_of(owner)}-{name}", "ownerReferences": [reference]}
    pod = {"metadata": metadata, "spec": {**template["spec"], "restartPolicy": "Never"}}
    runner.cluster.request("POST", f"{runner.core}/pods", pod)


class TestConformance(RunnerConformance, AllPodsConformance):
    pass


class TestJobs:
    def test_a_finished_job_is_deleted_with_all_that_it_owns_and_its_log_is_kept(self, runner):
        trial = runner.run("echo loss=1")
        wait_until(lambda: not runner.objects(), runner.objects)
        assert runner.log(trial) == "loss=1\n"

    def test_retain_keeps_the_job_until_the_experiment_is_deleted(self, runner):
        runner.run("echo loss=1", {"retain": True})
        runner.service.restart()
        assert len(runner.objects()) == 3
        runner.service.delete("experiments/demo")
        wait_until(lambda: not runner.objects(), runner.objects)

    def test_run_leaves_no_job_behind(self, runner, trimpot):
        template = {"command": ["echo", "loss=1"], "image": SHELL_IMAGE}
        document = manifest(runner="kubernetes", maxTrialCount=1, trialTemplate=template)
        document["metadata"]["namespace"] = runner.namespace
        trimpot("run", trimpot.write("demo.yaml", document), env={"KUBECONFIG": "missing:kubeconfig"})
        assert runner.cluster.items(runner.jobs) == []

    def test_a_job_that_someone_deletes_fails_its_trial(self, runner):
        runner.create(UNTIL_STOPPED)
        [trial] = runner.wait_until_ready()
        runner.cluster.request("DELETE", f"{runner.jobs}/{name_of(trial)}", {"propagationPolicy": "Background"})
        assert "the job was deleted from the cluster" in condition(runner.finished_trial())["message"]

    def test_secrets_reach_the_pod_and_stay_out_of_the_job(self, runner):
        runner.service.create(
            {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "ours"}, "stringData": {"key": "hush"}}
        )
        runner.service.create(
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "ours"}, "data": {"B": "plain"}}
        )
        theirs = {"metadata": {"name": "theirs"}, "stringData": {"C": "cluster"}}
        runner.cluster.request("POST", f"{runner.core}/secrets", theirs)
        main = container(
            "echo $A $B $C $TRIMPOT_TOKEN; echo loss=1",
            env=[{"name": "A", "valueFrom": {"secretKeyRef": {"name": "ours", "key": "key"}}}],
            envFrom=[{"configMapRef": {"name": "ours"}}, {"secretRef": {"name": "theirs"}}],
        )
        *values, token = runner.log(runner.run("", trialTemplate={**job(main), "retain": True})).split()[:4]
        assert values == ["hush", "plain", "cluster"]
        created = json.dumps(runner.cluster.items(runner.jobs))
        assert token not in created and "hush" not in created

    def test_yes_and_on_are_booleans_where_kubernetes_has_one(self, runner):
        mounts = [{"name": "scratch", "mountPath": "/scratch", "readOnly": "on"}]
        main = container("touch /scratch/x || echo loss=1 $A", env=[{"name": "A", "value": "yes"}], volumeMounts=mounts)
        template = job(main, hostIPC="yes", enableServiceLinks="No", volumes=[{"name": "scratch", "emptyDir": {}}])
        assert "loss=1 yes\n" in runner.log(runner.run("", trialTemplate=template))

    def test_a_failing_init_container_is_named_and_its_log_kept(self, runner):
        template = job(container("echo loss=1"), initContainers=[container("echo no data; exit 4", "fetch")])
        trial = runner.run("", trialTemplate={**template, "retain": True})
        assert "container fetch of pod" in condition(trial)["message"]
        assert trial["status"]["attempts"][0]["exitCode"] == 4
        assert runner.log(trial, replica=f"{name_of(runner.pods()[0])}-fetch") == "no data\n"

    def test_pbt_hands_checkpoints_on_through_the_trials_volume(self, runner):
        runner.share_trial_folders()
        settings = algorithm("pbt", suggestion_trial_dir="/checkpoints", n_population=5, truncation_threshold=0.2)
        script = "echo . >>/checkpoints/age; echo loss=`wc -l </checkpoints/age`"
        runner.create(script, algorithm=settings, maxTrialCount=6, parallelTrialCount=5)
        runner.service.wait()
        assert [runner.values(trial) for trial in runner.service.trials()] == [[1]] * 5 + [[2]]


class TestAttempts:
    @pytest.mark.parametrize("policy", ["Never", "OnFailure"])
    def test_a_retry_by_the_cluster_is_an_attempt_whose_metrics_do_not_count(self, runner, policy):
        runner.share_trial_folders()
        # Each run waits to be seen, since a kubelet keeps only the latest of a container's ended runs.
        script = """cd "$TRIMPOT_TRIAL_DIR"; touch started; loss=1 status=3
            [ ! -e seen-1 ] || loss=5 status=0
            echo loss=$loss; until [ -e seen-$loss ]; do sleep 0.2; done; exit $status"""
        runner.create("", trialTemplate=job(container(script), backoff_limit=3, restartPolicy=policy))
        for loss in (1, 5):
            runner.wait_for_log(f"loss={loss}")
            runner.signal(f"seen-{loss}")
        trial = runner.finished_trial()
        assert outcomes(trial) == ["Failed", "Succeeded"]
        assert trial["status"]["attempts"][0]["exitCode"] == 3
        assert observed(trial)["loss"]["min"] == "5"
        assert [runner.log(trial, attempt=number) for number in (1, 2)] == ["loss=1\n", "loss=5\n"]

    def test_an_evicted_trial_runs_again_at_no_cost_even_if_it_exits_cleanly(self, runner):
        runner.share_trial_folders()
        runner.create(SECOND_TIME_LUCKY + UNTIL_STOPPED.replace("exit 1", "exit 0"), {"backoffLimit": 0})
        runner.wait_until_ready()
        pod = name_of(runner.pods()[0])
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
        runner.cluster.request("POST", f"{runner.core}/pods/{pod}/eviction", eviction)
        trial = runner.finished_trial()
        assert outcomes(trial) == ["Disrupted", "Succeeded"]
        assert "was evicted" in trial["status"]["attempts"][0]["message"]
        assert runner.values(trial) == [5]

    @pytest.mark.parametrize("how", ["suspended", "deleted"])
    def test_a_clean_exit_on_term_is_no_result(self, runner, how):
        runner.share_trial_folders()
        runner.create(SECOND_TIME_LUCKY + UNTIL_STOPPED.replace("exit 1", "exit 0"), {"backoffLimit": 1})
        [trial] = runner.wait_until_ready()
        if how == "suspended":
            runner.cluster.request("PATCH", f"{runner.jobs}/{name_of(trial)}", {"spec": {"suspend": True}})
            wait_until(lambda: len(outcomes(runner.service.trials()[0])) == 2 and not runner.pods(), "a new attempt")
            runner.wait_for_message("the job is suspended")
            runner.cluster.request("PATCH", f"{runner.jobs}/{name_of(trial)}", {"spec": {"suspend": False}})
        else:
            runner.cluster.request("DELETE", f"{runner.core}/pods/{name_of(runner.pods()[0])}")
        trial = runner.finished_trial()
        assert outcomes(trial) == ["Disrupted", "Succeeded"]
        assert how in trial["status"]["attempts"][0]["message"]
        assert runner.values(trial) == [5]

    def test_a_pod_that_the_kubelet_refuses_is_not_the_points_fault(self, runner):
        main = container("true", resources={"requests": {"cpu": 1000}})
        runner.create("", trialTemplate=job(main, nodeName="node"))
        runner.wait_for_message("waiting to try again")
        runner.wait_for_message("OutOfcpu")
        assert set(outcomes(runner.service.trials()[0])[:-1]) == {"Disrupted"}

    @pytest.mark.parametrize(
        ("message", "expected"),
        [
            ("The node was low on resource: memory. Container main was using 9Gi", ["Disrupted"] * 2 + ["Failed"]),
            ('Usage of EmptyDir volume "scratch" exceeds the limit "1Mi". ', ["Failed"]),
        ],
    )
    def test_a_trial_that_causes_its_own_eviction_fails(self, runner, message, expected):
        """No kubelet runs these pods, so the test writes what one would."""
        runner.create("", trialTemplate=job(container("true"), nodeName="elsewhere"))
        target = {"type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet", "message": message}
        status = {"phase": "Failed", "reason": "Evicted", "message": message, "conditions": [target]}
        for _ in expected:
            [pod] = wait_until(runner.live_pods)
            runner.cluster.request("PATCH", f"{runner.core}/pods/{pod}/status", {"status": status})
        trial = runner.finished_trial()
        assert outcomes(trial) == expected
        assert message.strip() in condition(trial)["message"]


class TestOutages:
    def test_twenty_trials_and_their_logs_survive_killing_the_api_server_and_the_service(self, runner):
        counting = "for i in `seq 100 -1 1`; do echo loss=$i; usleep 10000; done"
        runner.create(f"{counting}; echo loss=-`expr 200 - \\( {X} - 7 \\) \\* \\( {X} - 7 \\)`", **grid(20, 7))
        wait_until(lambda: any("loss" in observed(trial) for trial in runner.service.trials()), "a first metric")
        runner.cluster.kill_api_server()
        runner.wait_for_message("cannot reach the Kubernetes API server")
        runner.cluster.start_api_server()
        runner.service.wait_for_trials(9, "Succeeded")
        runner.service.restart(kill=True)
        status = runner.service.wait()["status"]
        assert status["currentOptimalTrial"]["parameterAssignments"] == [{"name": "x", "value": "7"}]
        assert status["trialsSucceeded"] == 20
        for trial in runner.service.trials():
            assert outcomes(trial) == ["Succeeded"]
            assert runner.values(trial) == [*range(100, 0, -1), (int(assignments(trial)["x"]) - 7) ** 2 - 200]

    def test_a_log_with_long_and_unfinished_lines_is_resumed_exactly(self, runner):
        runner.share_trial_folders()
        script = """cd "$TRIMPOT_TRIAL_DIR"; touch started; echo start; seq 20000 | tr '\\n' .
            until [ -e go ]; do sleep 0.2; done; seq 20000 | tr '\\n' .; echo; seq 500; printf loss=1"""
        runner.create(script)
        runner.wait_for_log(".3000.")
        runner.service.restart(kill=True)
        runner.signal("go")
        numbers = list(map(str, range(1, 20001)))
        expected = "start\n" + ".".join(numbers * 2) + ".\n" + "\n".join(numbers[:500]) + "\nloss=1"
        assert runner.log(runner.finished_trial()) == expected

    def test_a_rotated_log_is_followed_and_a_gap_is_named(self, runner):
        runner.share_trial_folders()
        script = """cd "$TRIMPOT_TRIAL_DIR"; touch started
            await() { until [ -e $1 ]; do sleep 0.2; done; }
            fill() { yes `seq -s . 2000` | head -n 1300; }
            echo loss=5; await followed
            fill; echo loss=4; await a; echo loss=3; await b; echo loss=2; fill; await c; echo loss=1"""

        def rotations():
            """Those that are done: the container has a new file."""
            current = Path("/var/log/pods").glob(f"{runner.namespace}_*/*/0.log")
            return {old.name.partition("-")[2][:6] for path in current for old in path.parent.glob("0.log.2*")}

        runner.create(script)
        wait_until(lambda: any(runner.values(trial) for trial in runner.service.trials()), "the log to be followed")
        runner.signal("followed")
        wait_until(rotations, "the first rotation")
        runner.signal("a")
        wait_until(lambda: runner.values(runner.service.trials()[0]) == [5, 4, 3], "the line after the rotation")
        runner.service.kill()
        runner.signal("b")
        wait_until(lambda: len(rotations()) > 1, "the second rotation")
        runner.signal("c")
        runner.service.start()
        trial = runner.finished_trial()
        assert runner.values(trial) == [5, 4, 3, 1]
        assert "rotated the pod's log" in condition(trial)["message"]

    def test_logs_beyond_the_stream_limit_are_fetched(self, runner):
        runner.configure(maxLogStreams=0)
        assert runner.values(runner.run("echo loss=2; sleep 2; echo loss=1")) == [2, 1]
        assert not any("follow" in record["requestURI"] for record in runner.cluster.requests_of(runner.namespace))


class TestMessages:
    def test_an_unschedulable_pod(self, runner):
        runner.create("true", {"resources": {"limits": {"nvidia.com/gpu": 1}}})
        runner.wait_for_message("Insufficient nvidia.com/gpu")

    def test_a_missing_image(self, runner):
        runner.create("true", {"image": "localhost/missing:test"})
        runner.wait_for_message("ImagePull")

    def test_a_pod_that_the_quota_denies(self, runner):
        quota = {"metadata": {"name": "none"}, "spec": {"hard": {"pods": "0"}}}
        runner.cluster.request("POST", f"{runner.core}/resourcequotas", quota)
        probe = {"metadata": {"name": "probe"}, "spec": {"containers": [container("true")]}}
        path = f"{runner.core}/pods?dryRun=All"
        wait_until(lambda: "exceeded quota" in runner.cluster.send("POST", path, probe)[1], "the quota to be enforced")
        runner.create("true")
        runner.wait_for_message("exceeded quota")

    def test_a_denied_request_and_its_recovery(self, runner):
        runner.cluster.kubectl("delete", "--namespace", runner.namespace, "rolebinding", "trimpot")
        wait_until(lambda: runner.cluster.send("GET", runner.jobs, token=runner.token)[0] == 403, "the denial")
        runner.create("echo loss=1")
        runner.wait_for_message("is forbidden")
        runner.cluster.kubectl("apply", "--namespace", runner.namespace, "-f", ROOT / "conf/kubernetes-rbac.yaml")
        assert state(runner.finished_trial()) == "Succeeded"

    def test_an_injected_sidecar_that_holds_up_the_job(self, runner):
        define_kind(runner.cluster, "kubeflow.org", "v1", "XGBoostJob")
        master = {"replicas": 1, "template": {"spec": {"containers": [container("echo loss=1", "xgboost")]}}}
        spec = {"xgbReplicaSpecs": {"Master": master}}
        runner.create(
            "", trialTemplate={"trialSpec": {"apiVersion": "kubeflow.org/v1", "kind": "XGBoostJob", "spec": spec}}
        )
        path = f"/apis/kubeflow.org/v1/namespaces/{runner.namespace}/xgboostjobs"
        [created] = wait_until(lambda: runner.cluster.items(path), "the job")
        template = created["spec"]["xgbReplicaSpecs"]["Master"]["template"]
        template["spec"]["containers"].append(container("sleep 600", "istio-proxy"))
        run_pod_for(runner, created, "master-0", template)
        runner.wait_for_message("waits for the container istio-proxy")

    def test_an_invalid_job(self, runner):
        trial = runner.run("", trialTemplate=job(container("true"), hostname="Not Valid"))
        assert "spec.template.spec.hostname: Invalid value" in condition(trial)["message"]


class TestKinds:
    def test_a_custom_resource_is_awaited_and_judged_by_conditions_in_argos_style(self, runner):
        steps = [{"name": "train", "container": container(f"echo loss={X} $TRIMPOT_TRIAL")}]
        template = {
            "primaryPodLabels": {"training": "true"},
            "primaryContainerName": "main",
            "successCondition": 'status.[@this].#(phase=="Succeeded")#',
            "failureCondition": 'status.[@this].#(phase=="Failed")#',
            "trialSpec": {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "spec": {"templates": steps}},
        }
        runner.create("", trialTemplate=template, **grid(2, parallel=2))
        runner.wait_for_message("the cluster has no kind Workflow in argoproj.io/v1alpha1")
        define_kind(runner.cluster, "argoproj.io", "v1alpha1", "Workflow")
        path = f"/apis/argoproj.io/v1alpha1/namespaces/{runner.namespace}/workflows"
        wait_until(lambda: len(runner.cluster.items(path)) == 2, "two workflows")
        for workflow in runner.cluster.items(path):
            run_pod_for(runner, workflow, "prepare", {"spec": {"containers": [container("echo loss=0")]}})
            spec = {"containers": [container("echo loss=0", "wait"), workflow["spec"]["templates"][0]["container"]]}
            run_pod_for(runner, workflow, "train", {"metadata": {"labels": {"training": "true"}}, "spec": spec})
            runner.cluster.request("PATCH", f"{path}/{name_of(workflow)}", {"status": {"phase": "Running"}})
        runner.assert_nothing_is_left()
        for trial, phase in zip(runner.service.wait_for_trials(2), ["Succeeded", "Failed"]):
            runner.cluster.request("PATCH", f"{path}/{name_of(trial)}", {"status": {"phase": phase, "message": "why"}})
        runner.service.wait()
        good, bad = runner.service.trials()
        assert (state(good), state(bad)) == ("Succeeded", "Failed")
        assert runner.log(good) == f"loss={assignments(good)['x']} {name_of(good)}\n"
        assert "why" in condition(bad)["message"]

    def test_metrics_of_a_kubeflow_job_come_from_its_master(self, runner):
        define_kind(runner.cluster, "kubeflow.org", "v1", "PyTorchJob")
        template = replicated("PyTorchJob", {"Worker": (1, "echo loss=0"), "Master": (1, "echo loss=3")})
        runner.create("", trialTemplate=json.loads(json.dumps(template).replace('"none"', f'"{SHELL_IMAGE}"')))
        path = f"/apis/kubeflow.org/v1/namespaces/{runner.namespace}/pytorchjobs"
        [created] = wait_until(lambda: runner.cluster.items(path), "the job")
        for role, replica in created["spec"]["pytorchReplicaSpecs"].items():
            run_pod_for(runner, created, f"{role.lower()}-0", replica["template"])
        runner.assert_nothing_is_left()
        status = {"conditions": [{"type": "Succeeded", "status": "True"}]}
        runner.cluster.request("PATCH", f"{path}/{name_of(created)}", {"status": status})
        assert runner.values(runner.finished_trial()) == [3]

    def test_metrics_of_a_train_job_come_from_its_first_node(self, runner):
        define_kind(runner.cluster, "trainer.kubeflow.org", "v1alpha1", "TrainJob")
        runner.create("", trialTemplate={"trialSpec": train_job('echo "loss=$INDEX $TRIMPOT_TRIAL"', numNodes=2)})
        path = f"/apis/trainer.kubeflow.org/v1alpha1/namespaces/{runner.namespace}/trainjobs"
        [created] = wait_until(lambda: runner.cluster.items(path), "the job")
        trainer = created["spec"]["trainer"]
        for index in "10":  # as JobSet makes them, the TrainJob is not their owner
            labels = {
                "jobset.sigs.k8s.io/jobset-name": name_of(created),
                "jobset.sigs.k8s.io/replicatedjob-name": "node",
            }
            metadata = {"name": f"node-{index}", "labels": labels | {"batch.kubernetes.io/job-completion-index": index}}
            node = container(trainer["command"][-1], "node", env=[*trainer["env"], {"name": "INDEX", "value": index}])
            pod = {"metadata": metadata, "spec": {"restartPolicy": "Never", "containers": [node]}}
            runner.cluster.request("POST", f"{runner.core}/pods", pod)
        runner.assert_nothing_is_left()
        status = {"conditions": [{"type": "Complete", "status": "True"}]}
        runner.cluster.request("PATCH", f"{path}/{name_of(created)}", {"status": status})
        trial = runner.finished_trial()
        assert (state(trial), runner.log(trial)) == ("Succeeded", f"loss=0 {name_of(trial)}\n")


def collector(kind, path=None, **fields):
    source = {"source": {"fileSystemPath": {"path": path}}} if path else {}
    return {"metricsCollectorSpec": {"collector": {"kind": kind, **fields}, **source}}


class TestCollectors:
    def test_a_file_goes_through_the_sidecar_although_the_service_restarts(self, runner):
        script = "cd /out; echo loss=3 >>m; sleep 1; echo loss=0,5 >>m; echo loss=2 >>m; printf loss=1 >>m"
        runner.create(script, **collector("File", "/out/m"))
        wait_until(lambda: any("loss" in observed(trial) for trial in runner.service.trials()), "a first metric")
        runner.service.restart(kill=True)
        trial = runner.finished_trial()
        assert runner.values(trial) == [3, 2, 1]
        assert "decimal comma" in condition(trial)["message"]

    def test_a_sidecar_that_is_killed_with_points_unsent_says_so(self, runner):
        with socket.create_server((HOST, 0)) as silent:
            runner.service.config["publicUrl"] = f"http://{HOST}:{silent.getsockname()[1]}"
            runner.service.restart()
            main = container("echo loss=1 >/out/m; sleep 3")
            template = job(main, terminationGracePeriodSeconds=2)
            trial = runner.run("", trialTemplate=template, **collector("File", "/out/m"))
        assert "the sidecar was killed" in condition(trial)["message"]

    def test_what_a_lasting_volume_already_holds_does_not_count(self, runner, trimpot):
        folder = trimpot.write("volume/m", "loss=0\n").parent
        main = container("echo loss=1 >>/out/m", volumeMounts=[{"name": "out", "mountPath": "/out"}])
        template = job(main, volumes=[{"name": "out", "hostPath": {"path": str(folder)}}])
        assert runner.values(runner.run("", trialTemplate=template, **collector("File", "/out/m"))) == [1]

    def test_each_pod_of_an_indexed_job_reports_its_file(self, runner):
        template = indexed_job("echo loss=$JOB_COMPLETION_INDEX >/out/m", 2, SHELL_IMAGE)
        assert sorted(runner.values(runner.run("", trialTemplate=template, **collector("File", "/out/m")))) == [0, 1]

    def test_events_go_through_the_sidecar(self, runner):
        events = base64.b64encode((ROOT / "tests/unit/collectors/events/simple.tfevents").read_bytes()).decode()
        trial = runner.run(f"echo {events} | base64 -d >/events/tfevents", **collector("TensorFlowEvent", "/events"))
        points = runner.service.get(f"trials/{name_of(trial)}/metrics")["points"]
        assert [(point["step"], float(point["value"])) for point in points] == list(enumerate([0.9, 0.5, 0.25, 0.125]))

    def test_a_trial_pushes_to_the_public_url(self, runner):
        assert runner.values(runner.run(f"loss=4; {PUSH}", **collector("Push"))) == [4]

    def test_katibs_sdk_reports_for_its_own_trial_alone(self, runner):
        script = """if 1:
            import os
            from kubeflow import katib
            katib.report_metrics({"loss": 4})
            os.environ["KATIB_TRIAL_NAME"] = "other"
            try:
                katib.report_metrics({"loss": 0})
            except RuntimeError as error:
                print(error)"""
        folders = sorted(filter(os.path.exists, {"/usr", "/lib", "/lib64", sys.prefix, sys.base_prefix}))
        volumes = [{"name": f"host-{i}", "hostPath": {"path": folder}} for i, folder in enumerate(folders)]
        mounts = [{"name": f"host-{i}", "mountPath": folder, "readOnly": True} for i, folder in enumerate(folders)]
        python = container("", command=[sys.executable, "-c", script], volumeMounts=mounts)  # the test's own
        runner.create("", trialTemplate={**job(python, volumes=volumes), "retain": True}, **collector("Push"))
        trial = runner.finished_trial()
        assert runner.values(trial) == [4], runner.log(trial)
        assert "PERMISSION_DENIED" in runner.log(trial)
        assert "http://trial:" not in json.dumps(runner.cluster.items(runner.jobs))

    def test_a_custom_collector_shares_the_source_and_cannot_hang_the_trial(self, runner):
        script = f"trap exit TERM; until read -r loss </out/m; do sleep 0.1; done; {PUSH}; sleep 600 & wait"
        options = collector("Custom", "/out/m", customCollector=container(script, "reader"))
        assert runner.values(runner.run("echo 6 >/out/m", **options)) == [6]

    def test_parallel_pods_are_scraped_at_their_own_addresses(self, runner):
        script = f"trap exit TERM; echo loss {X} >/tmp/metrics; httpd -p 8080 -h /tmp; sleep 600 & wait"
        runner.create(script, **collector("PrometheusMetric"), **grid(2, parallel=2))
        wait_until(lambda: list(map(runner.values, runner.service.trials())) == [[1], [2]], "both samples")


class TestCredentials:
    """A trial that cannot be scheduled shows that its job was created and watched."""

    def assert_connects(self, runner):
        runner.create("true", {"resources": {"limits": {"nvidia.com/gpu": 1}}})
        runner.wait_for_message("cannot be scheduled")

    def test_a_client_certificate_and_a_server_name(self, runner, trimpot):
        subject = f"/CN=system:serviceaccount:{runner.namespace}:trimpot"
        signer = ["-CA", runner.cluster.certificate, "-CAkey", runner.cluster.key]
        files = ["-newkey", "rsa:2048", "-nodes", "-keyout", "client.key", "-out", "client.crt"]
        run("openssl", "req", "-x509", "-subj", subject, *signer, *files, cwd=trimpot.folder)
        key = base64.b64encode((trimpot.folder / "client.key").read_bytes()).decode()
        address = {"server": f"https://127.0.0.1:{API_PORT}/", "tls-server-name": "cluster.test"}
        runner.use_credentials({"client-certificate": "client.crt", "client-key-data": key}, **address)
        self.assert_connects(runner)

    def test_an_exec_plugin_is_asked_again_when_its_token_is_refused(self, runner, trimpot):
        script = """#!/bin/sh
            case $KUBERNETES_EXEC_INFO in *ExecCredential*) ;; *) exit 1 ;; esac
            [ -e asked ] || TOKEN=expired
            echo >>asked
            echo '{"kind": "ExecCredential", "status": {"'$1'": "'$TOKEN'"}}'"""
        trimpot.write("plugin", script).chmod(0o755)
        plugin = {"command": "./plugin", "args": ["token"], "env": [{"name": "TOKEN", "value": runner.token}]}
        runner.use_credentials({"exec": {"apiVersion": "client.authentication.k8s.io/v1", **plugin}})
        self.assert_connects(runner)
        assert (trimpot.folder / "asked").read_text() == "\n\n"

    def test_a_server_that_is_not_who_it_should_be_is_refused(self, runner):
        runner.use_credentials({"token": runner.token}, server=f"https://127.0.0.1:{API_PORT}")
        runner.create("true")
        runner.wait_for_message("certificate")
        assert runner.cluster.requests_of(runner.namespace) == []

    def test_the_deployment_runs_trials_with_its_service_account(self, runner, trimpot):
        text = (ROOT / "conf/kubernetes-deployment.yaml").read_text()
        documents = list(yaml.safe_load_all(text.replace("registry.example.org/trimpot:0.1.0", TRIMPOT_IMAGE)))
        # This cluster has no storage provisioner, and no proxy behind the API server's own Service.
        pod = documents[-1]["spec"]["template"]["spec"]
        pod["volumes"][-1] = {"name": "data", "emptyDir": {}}
        variables = {"KUBERNETES_SERVICE_HOST": HOST, "KUBERNETES_SERVICE_PORT": API_PORT, "TRIMPOT_TOKEN": "t" * 32}
        pod["containers"][0]["env"] = [{"name": name, "value": str(value)} for name, value in variables.items()]
        runner.cluster.kubectl("create", "-n", runner.namespace, "-f", "-", input=yaml.safe_dump_all(documents))
        [address] = wait_until(lambda: [p["status"]["podIP"] for p in runner.pods() if "podIP" in p["status"]])

        def serves():
            with contextlib.suppress(OSError):
                return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/healthz").status

        url = f"http://{address}:8080"
        wait_until(serves, lambda: runner.cluster.kubectl("logs", "-n", runner.namespace, "deployment/trimpot"))
        document = manifest(maxTrialCount=1, trialTemplate={"command": ["echo", "loss=1"], "image": SHELL_IMAGE})
        document["metadata"]["namespace"] = runner.namespace
        env = {"TRIMPOT_URL": url, "TRIMPOT_TOKEN": variables["TRIMPOT_TOKEN"], "no_proxy": "*"}
        result = json.loads(trimpot("run", trimpot.write("demo.yaml", document), "-o", "json", env=env).stdout)
        assert result["status"]["trialsSucceeded"] == 1
        runner.cluster.kubectl("delete", "-n", runner.namespace, "deployment/trimpot")
