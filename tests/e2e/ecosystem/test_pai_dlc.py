"""The pai-dlc runner, against the stand-in in pai_dlc_cloud.py. Every service here is given that one's address."""

import contextlib
import json
import threading
import time

import pytest
from alibabacloud_pai_dlc20201203 import models
from alibabacloud_pai_dlc20201203.client import Client
from alibabacloud_tea_openapi.models import Config
from pai_dlc_cloud import KEY_ID, KEY_SECRET, SECURITY_TOKEN, Cloud, Job, Refusal

from harness import PATIENCE, algorithm, condition, manifest, state, wait_until
from jobs import experiment, pai_dlc
from runner_conformance import UNTIL_STOPPED, RunnerConformance, RunnerUnderTest, outcomes
from workers import name_of

CREDENTIALS = {
    "ALIBABA_CLOUD_ACCESS_KEY_ID": KEY_ID,
    "ALIBABA_CLOUD_ACCESS_KEY_SECRET": KEY_SECRET,
    "ALIBABA_CLOUD_SECURITY_TOKEN": SECURITY_TOKEN,
}


@pytest.fixture
def cloud(tmp_path):
    with contextlib.closing(Cloud(tmp_path)) as cloud:
        yield cloud


@pytest.fixture
def runner(cloud, start_service):
    settings = {"endpoint": f"http://{cloud.address}", "pollSeconds": 0.1, "delaySeconds": 0.5}
    config = {"paiDlc": {**settings, "workspaceId": "1", "ecsSpec": "ecs.c6.large"}}
    return RunnerUnderTest("pai-dlc", start_service(config=config, env=CREDENTIALS), cloud.active, {"image": "debian"})


class TestConformance(RunnerConformance):
    pass


def submit(runner, job, template=None, **spec):
    runner.service.create(experiment(job, template=template, runner="pai-dlc", **spec))


def test_the_stand_in_serves_the_sdk_and_refuses_a_wrong_key(cloud):
    def client(secret):
        keys = {"access_key_id": KEY_ID, "access_key_secret": secret, "security_token": SECURITY_TOKEN}
        return Client(Config(**keys, endpoint=cloud.address, protocol="http", no_proxy="127.0.0.1"))

    request = models.CreateJobRequest().from_map({**pai_dlc("true")["Properties"], "Envs": {"A": "b"}})
    job = client(KEY_SECRET).create_job(request).body.job_id
    assert len(client(KEY_SECRET).get_job(job, models.GetJobRequest()).body.pods) == 2
    with pytest.raises(Exception, match="SignatureDoesNotMatch"):
        client("wrong").create_job(request)


def test_every_property_is_passed_on(runner, cloud):
    node = {"Image": "debian", "EcsSpec": "ecs.gn6i", "UseSpotInstance": True}
    extras = {
        "ImageConfig": {"DockerRegistry": "registry.example.org", "Username": "u", "Password": "p"},
        "ResourceConfig": {"CPU": "2", "GPU": "1", "GPUType": "T4", "Memory": "4Gi", "SharedMemory": "1Gi"},
        "ExtraPodSpec": {"PodLabels": {"team": "vision"}},
    }
    job = pai_dlc(
        'echo "$POD"; if [ "$POD" = chief-0 ]; then echo loss=$X; else echo loss=9; fi',
        JobType="TFJob",
        JobSpecs=[{"Type": "Chief", "PodCount": 1, **node, **extras}, {"Type": "Worker", "PodCount": 2, **node}],
        Envs=json.dumps({"X": "${trialParameters.x}"}),
        ThirdpartyLibs=["numpy==1.16.1"],
        ThirdpartyLibDir="/root/code",
        Options="fs.oss.download.queue.size=16",
        Priority=7,
        JobMaxRunningTimeMinutes=90,
        CodeSource={"CodeSourceId": "code-1", "Branch": "main", "Commit": "44da109", "MountPath": "/root/code"},
        DataSources=[{"DataSourceId": "d-1", "MountPath": "/mnt/data"}],
        UserVpc={"VpcId": "vpc-1", "SecurityGroupId": "sg-1", "SwitchId": "vsw-1", "ExtendedCIDRs": ["10.0.0.0/8"]},
        ResourceId="quota-1",
        SuccessPolicy="ChiefWorker",
        Settings={"EnableRDMA": True, "Tags": {"a": "b"}},
    )
    document = experiment(job, runner="pai-dlc", initialTrials=[{"x": 0.25}])
    reply = runner.service.request("POST", "experiments", document)
    assert (reply.status, reply.headers.get_all("Warning")) == (201, None), reply.text
    trial = runner.finished_trial()
    assert runner.values(trial) == [0.25]
    assert runner.log(trial, replica="worker-1") == "worker-1\nloss=9\n"

    [created] = cloud.jobs
    assert created.body.pop("DisplayName").startswith(f"demo.{name_of(trial)}.1.")
    variables = created.body.pop("Envs")
    assert (variables["X"], variables["TRIMPOT_TRIAL"]) == ("0.25", name_of(trial))
    assert not {"TRIMPOT_TOKEN", "TRIMPOT_TRIAL_DIR"} & set(variables)
    assert created.body == {
        key: value for key, value in job["Properties"].items() if key not in ("DisplayName", "Envs")
    }
    wait_until(lambda: created.deleted, "the job's deletion")


def test_a_retained_job_stays_until_the_experiment_goes(runner, cloud):
    submit(runner, pai_dlc("echo loss=1", {"Worker": 1}, JobType="ElasticBatch"), {"retain": True})
    assert state(runner.finished_trial()) == "Succeeded"
    assert "DeleteJob" not in cloud.requests
    runner.service.delete("experiments/demo")
    wait_until(lambda: cloud.jobs[0].deleted, "the job's deletion")


def lose_the_reply(effect):
    effect()


def fail_afterwards(effect):
    effect()
    raise Refusal(500, "InternalError")


def take_effect_late(effect):
    threading.Timer(0.5, effect).start()
    raise Refusal(504, "GatewayTimeout")


@pytest.mark.parametrize("fault", [lose_the_reply, fail_afterwards, take_effect_late, lambda effect: None])
def test_an_unconfirmed_creation_leaves_one_job(runner, cloud, fault):
    cloud.faults = {"CreateJob": [fault], "ListJobs": [Refusal(503, "ServiceUnavailable")]}
    assert outcomes(runner.run("echo loss=1")) == ["Succeeded"]
    assert len(cloud.jobs) == 1


def test_a_crash_during_creation_finds_the_job_on_a_later_page(runner, cloud):
    crashed = threading.Event()

    def create_and_hang(effect):
        effect()
        body = cloud.jobs[0].body
        cloud.jobs += [Job({**body, "DisplayName": f"{body['DisplayName']}-{i}"}, None) for i in range(60)]
        crashed.wait(PATIENCE)

    cloud.faults = {"CreateJob": [create_and_hang]}
    runner.create("echo loss=1")
    wait_until(lambda: len(cloud.jobs) == 61, "the job")
    runner.service.kill()
    crashed.set()
    runner.service.start()
    assert outcomes(runner.finished_trial()) == ["Succeeded"]
    assert cloud.requests.count("CreateJob") == 1


def test_a_job_whose_creation_is_unconfirmed_is_still_stopped(runner, cloud):
    cloud.faults = {"CreateJob": [take_effect_late]}
    runner.create(UNTIL_STOPPED)
    wait_until(lambda: "CreateJob" in cloud.requests, "the request")
    runner.service.post(f"trials/{name_of(runner.service.trials()[0])}/kill")
    assert state(runner.finished_trial()) == "Killed"
    wait_until(lambda: [job.status for job in cloud.jobs] == ["Stopped"], "the job to be stopped")


def test_throttling_and_a_lack_of_quota_wait(runner, cloud):
    times = []

    def throttle(effect):
        times.append(time.monotonic())
        raise Refusal(
            400, "Throttling.User", "Request was denied due to user flow control.", {"x-acs-retry-after": 700}
        )

    cloud.has_quota = False
    cloud.faults = {action: [Refusal(429, "Throttling")] for action in ["GetJob", "GetPodLogs", "DeleteJob"]}
    cloud.faults["CreateJob"] = [throttle, throttle, *[Refusal(400, "QuotaExceeded", "GPU quota exceeded")] * 100]
    runner.create("echo loss=1")
    runner.wait_for_message("GPU quota exceeded")
    assert times[1] - times[0] >= 0.7
    cloud.faults["CreateJob"] = []
    runner.wait_for_message("is Queuing: Waiting for quota")
    assert state(runner.service.trials()[0]) == "Created"
    cloud.jobs[0].start()
    assert outcomes(runner.finished_trial()) == ["Succeeded"]
    wait_until(lambda: [job.deleted for job in cloud.jobs] == [True], "the job's deletion")


@pytest.mark.parametrize(
    ("variable", "said"),
    [("SECURITY_TOKEN", "is expired"), ("ACCESS_KEY_ID", "key is not found"), ("ACCESS_KEY_SECRET", "check ALIBABA")],
)
def test_bad_credentials_lose_no_running_job(runner, cloud, variable, said):
    runner.create("echo ready; while [ ! -e go ]; do sleep 0.05; done; echo loss=1")
    runner.wait_until_ready()
    runner.service.env = {**CREDENTIALS, f"ALIBABA_CLOUD_{variable}": "wrong"}
    runner.service.restart()
    runner.wait_for_message(said)
    assert SECURITY_TOKEN not in json.dumps(runner.service.trials())
    (cloud.folder / "go").touch()
    runner.service.env = CREDENTIALS
    runner.service.restart()
    assert outcomes(runner.finished_trial()) == ["Succeeded"]


def test_an_invalid_job_fails_with_the_reason(runner, cloud):
    cloud.faults = {"CreateJob": [Refusal(400, "InvalidParameter", "No such EcsSpec")]}
    trial = runner.run("echo loss=1")
    assert state(trial) == "Failed" and "No such EcsSpec" in condition(trial)["message"]


def test_a_reclaimed_node_runs_again_at_no_cost(runner, cloud):
    script = "if [ -e again ]; then echo loss=2; else echo loss=1; echo ready; sleep 600; fi"
    submit(runner, pai_dlc(script), maxFailedTrialCount=1)
    runner.wait_until_ready()
    (cloud.folder / "again").touch()
    cloud.jobs[0].reclaim()
    trial = runner.finished_trial()
    assert (outcomes(trial), runner.values(trial)) == (["Disrupted", "Succeeded"], [2])
    wait_until(lambda: [job.deleted for job in cloud.jobs] == [True, True], "both jobs' deletion")


def test_the_log_goes_on_when_the_cloud_restarts_the_pods(runner, cloud):
    runner.create("if [ -e again ]; then echo loss=1; else echo loss=2; echo ready; sleep 600; fi")
    runner.wait_until_ready()
    (cloud.folder / "again").touch()
    cloud.jobs[0].restart()
    assert runner.log(runner.finished_trial()) == "loss=2\nready\nloss=1\n"


@pytest.mark.parametrize("act", ["stopped", "deleted"])
def test_a_job_that_someone_else_ends_fails_its_trial(runner, cloud, act):
    runner.create(f"echo loss=1; {UNTIL_STOPPED}", {"backoffLimit": 3})
    runner.wait_until_ready()
    cloud.jobs[0].deleted = act == "deleted"
    cloud.jobs[0].stop()
    trial = runner.finished_trial()
    assert outcomes(trial) == ["Failed"] and act in condition(trial)["message"]


def test_a_long_log_arrives_whole_and_once_through_a_crash(runner, cloud):
    runner.create(
        "for i in 0 1 2 3 4 5 6 7; do seq ${i}001 ${i}900 | sed 's/^0*//'; echo same; sleep 0.5; done; echo loss=1"
    )
    [trial] = runner.service.wait_for_trials(1)
    runner.wait_for_output(trial, "\n3900\n")
    runner.service.restart(kill=True)
    expected = "".join(f"{line}\n" for i in range(8) for line in [*range(i * 1000 + 1, i * 1000 + 901), "same"])
    assert runner.log(runner.finished_trial()) == f"{expected}loss=1\n"


def test_lines_that_the_cloud_withholds_are_not_lost_in_silence(runner, cloud):
    cloud.most_lines = 2000
    assert "more lines in one second" in condition(runner.run("seq 9000; echo loss=1"))["message"]


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ({"metricsCollectorSpec": {"collector": {"kind": "File"}}}, "only a job's output"),
        ({"trialTemplate": {"command": ["true"]}}, "one command with an image"),
        (
            {"algorithm": algorithm("pbt", suggestion_trial_dir="/c", n_population=5, truncation_threshold=0.2)},
            "checkpoints",
        ),
    ],
)
def test_what_cannot_work_is_refused_at_submission(runner, spec, said):
    template = {"command": ["true"], "image": "debian"}
    reply = runner.service.request(
        "POST", "experiments", manifest(runner="pai-dlc", **{"trialTemplate": template, **spec})
    )
    assert reply.status == 422 and said in reply.text, reply.text


def test_missing_credentials_are_refused_at_submission(runner):
    runner.service.env = dict.fromkeys(CREDENTIALS, "")
    reply = runner.service.restart().request("POST", "experiments", experiment(pai_dlc("true"), runner="pai-dlc"))
    assert reply.status == 422 and "ALIBABA_CLOUD_ACCESS_KEY_ID" in reply.text
