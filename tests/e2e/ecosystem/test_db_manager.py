"""Katib's gRPC DBManager, with Katib's SDK and grpcio as published."""

import contextlib
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import grpc
import pytest
from kubeflow import katib
from kubeflow.katib import katib_api_pb2 as api
from kubeflow.katib.katib_api_pb2_grpc import DBManagerStub

from harness import PATIENCE, condition, free_port, manifest, observed, state, wait_until
from workers import ask, external, name_of

ADDRESS = "katib-db-manager.kubeflow:6789"
PUSH = {"collector": {"kind": "Push"}}
NOON = "2025-01-31T12:00:00Z"


@pytest.fixture
def connect(monkeypatch):
    monkeypatch.setenv("no_grpc_proxy", "")
    with contextlib.ExitStack() as stack:

        def channel(service, token=None, port=None, address=ADDRESS):
            proxy = f"http://:{quote(token or service.token, safe='')}@127.0.0.1:{port or service.port}"
            return stack.enter_context(grpc.insecure_channel(address, [("grpc.http_proxy", proxy)]))

        yield channel


@pytest.fixture
def trial(service):
    objective = {"type": "minimize", "objectiveMetricName": "loss", "additionalMetricNames": ["acc"]}
    service.create(external(objective=objective))
    return name_of(ask(service)[0])


def report(channel, trial, *entries, **options):
    logs = [api.MetricLog(time_stamp=time, metric=api.Metric(name=name, value=value)) for time, name, value in entries]
    request = api.ReportObservationLogRequest(trial_name=trial, observation_log=api.ObservationLog(metric_logs=logs))
    DBManagerStub(channel).ReportObservationLog(request, timeout=PATIENCE, **options)


def get(channel, trial, **filters):
    reply = DBManagerStub(channel).GetObservationLog(
        api.GetObservationLogRequest(trial_name=trial, **filters), PATIENCE
    )
    return [(log.time_stamp, log.metric.name, log.metric.value) for log in reply.observation_log.metric_logs]


def delete(channel, trial):
    DBManagerStub(channel).DeleteObservationLog(api.DeleteObservationLogRequest(trial_name=trial), PATIENCE)


def outcome(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except grpc.RpcError as error:
        return f"{error.code().name}: {error.details()}"
    return "OK"


def run_script(service, script, *flags):
    template = {"command": [sys.executable, *flags, "-c", script]}
    service.create(manifest("script", trialTemplate=template, metricsCollectorSpec=PUSH, maxTrialCount=1))


def result_of_script(service):
    service.wait("script")
    [trial] = service.trials("script")
    assert state(trial) == "Succeeded", condition(trial)["message"]
    return trial


def objective(parameters):
    from kubeflow import katib

    for _ in range(2):
        katib.report_metrics({"score": float(parameters["x"]), "undeclared": 1})
    katib.report_metrics({"undeclared": 2})


def test_tune_with_report_metrics_and_get_trial_metrics(service, trimpot, monkeypatch):
    kubeconfig = trimpot.write("kubeconfig", trimpot("kubeconfig", "--data", service.data).stdout)
    client = katib.KatibClient(config_file=str(kubeconfig))
    space = {"x": katib.search.double(min=1, max=2)}
    options = {"max_trial_count": 2, "metrics_collector_config": {"kind": "Push"}}
    client.tune(name="demo", objective=objective, parameters=space, objective_metric_name="score", **options)
    assert service.wait()["status"].get("trialsSucceeded") == 2, list(map(condition, service.trials()))
    monkeypatch.setenv("grpc_proxy", f"http://:{service.token}@127.0.0.1:{service.port}")
    monkeypatch.setenv("no_grpc_proxy", "")
    for trial in client.list_trials("demo"):
        logs = client.get_trial_metrics(trial.metadata.name)
        expected = float(trial.spec.parameter_assignments[0].value)
        assert [(log.metric.name, float(log.metric.value)) for log in logs] == [("score", expected)] * 2


FORGER = """
import os, grpc
from kubeflow import katib
from kubeflow.katib import katib_api_pb2 as api, katib_api_pb2_grpc as stubs

own = os.environ["KATIB_TRIAL_NAME"]
katib.report_metrics({"loss": 9})
stub = stubs.DBManagerStub(grpc.insecure_channel("katib-db-manager.kubeflow:6789"))
for name in [OTHER, "unknown", own]:
    for method in ["Report", "Get", "Delete"]:
        request = getattr(api, method + "ObservationLogRequest")(trial_name=name)
        try:
            getattr(stub, method + "ObservationLog")(request)
            print("OK")
        except grpc.RpcError as error:
            print(error.code().name)
os.environ["KATIB_TRIAL_NAME"] = OTHER
try:
    katib.report_metrics({"loss": 0})
except RuntimeError:
    os.environ["KATIB_TRIAL_NAME"] = own
    katib.report_metrics({"loss": 10})
"""


def test_one_trial_cannot_report_for_another(service, trial, connect):
    report(connect(service), trial, (NOON, "loss", "5"))
    run_script(service, FORGER.replace("OTHER", repr(trial)))
    forger = result_of_script(service)
    assert service.get(f"trials/{name_of(forger)}/log").split() == ["PERMISSION_DENIED"] * 6 + ["OK"] * 3
    assert observed(forger)["loss"]["min"] == "10"  # it deleted its 9
    assert get(connect(service), trial) == [(NOON, "loss", "5")]


# A name is looked up only by a client that bypasses the proxy, and here only at the script's own socket.
BYSTANDER = """
import os, socket, grpc
from concurrent.futures import ThreadPoolExecutor

server = grpc.server(ThreadPoolExecutor(1))
port = server.add_insecure_port("127.0.0.1:0")
server.start()
for host in ["127.0.0.1", "localhost"]:
    grpc.channel_ready_future(grpc.insecure_channel(f"{host}:{port}")).result(30)
for host in HOSTS:
    with socket.socket(type=socket.SOCK_DGRAM) as names:
        names.bind(("127.0.0.1", 0))
        names.settimeout(30)
        channel = grpc.insecure_channel(f"dns://127.0.0.1:{names.getsockname()[1]}/{host}:{port}")
        connecting = grpc.channel_ready_future(channel)
        assert host.split(".")[0].lower().encode() in names.recv(512).lower()
        connecting.cancel()
channel = grpc.insecure_channel("katib-db-manager.kubeflow:6789")
name, value = os.environ["KATIB_TRIAL_NAME"].encode(), os.environ.get("THEIRS", "0").encode()
field = lambda number, content: bytes([number << 3 | 2, len(content)]) + content
log = field(1, field(2, field(1, b"loss") + field(2, value)))
channel.unary_unary("/api.v1.beta1.DBManager/ReportObservationLog")(field(1, name) + field(2, log))
"""
QUALIFIED = ["storage.example.org", "a.example.cn", "worker-0.team.svc", "pipelines.default", "b.svc.cluster.local"]


# With -E, Python has only the variables, as in a pod.
@pytest.mark.parametrize(
    ("flags", "hosts", "loss"), [([], ["node01", "metadata.kubeflow", *QUALIFIED], "7"), (["-E"], QUALIFIED, "0")]
)
def test_other_traffic_and_an_own_sitecustomize_are_left_alone(start_service, trimpot, flags, hosts, loss):
    folder = trimpot.write("site/sitecustomize.py", "import os; os.environ['THEIRS'] = '7'").parent
    service = start_service(env={"PYTHONPATH": str(folder), "GRPC_DNS_RESOLVER": "ares"})
    run_script(service, BYSTANDER.replace("HOSTS", repr(hosts)), *flags)
    assert observed(result_of_script(service))["loss"]["latest"] == loss
    service.run(manifest(script='test -z "$grpc_proxy" && echo loss=1', maxTrialCount=1))
    assert state(service.trials()[0]) == "Succeeded"


def test_a_report_waits_for_the_service_to_come_back(service, tmp_path):
    script = """if 1:
        import os, time
        from kubeflow import katib
        katib.report_metrics({"loss": 2})
        while not os.path.exists("down"):
            time.sleep(0.01)
        open("reporting", "w")
        katib.report_metrics({"loss": 1})"""
    run_script(service, script)
    wait_until(lambda: [trial for trial in service.trials("script") if "loss" in observed(trial)], "the first report")
    service.stop()
    (tmp_path / "down").touch()
    wait_until((tmp_path / "reporting").exists)
    service.start()
    assert observed(result_of_script(service))["loss"]["latest"] == "1"


COLLECTOR = """
import os, signal, sys, time, grpc
from kubeflow.katib import katib_api_pb2 as api, katib_api_pb2_grpc as stubs

while not os.path.exists(sys.argv[1]):
    time.sleep(0.01)
metric = api.Metric(name="loss", value=open(sys.argv[1]).read().strip())
log = api.ObservationLog(metric_logs=[api.MetricLog(time_stamp="0001-01-01T00:00:00Z", metric=metric)])
request = api.ReportObservationLogRequest(trial_name=os.environ["KATIB_TRIAL_NAME"], observation_log=log)
stubs.DBManagerStub(grpc.insecure_channel(sys.argv[2])).ReportObservationLog(request)
open(sys.argv[1] + ".read", "w")
"""


def test_a_custom_collector_written_for_katib(service):
    collector = {"name": "collector", "command": [sys.executable, "-c", COLLECTOR, "/katib/loss", ADDRESS]}
    spec = {
        "collector": {"kind": "Custom", "customCollector": collector},
        "source": {"fileSystemPath": {"path": "/katib/loss", "kind": "File"}},
    }
    script = 'f=/katib/loss; echo 0.25 > "$f.new"; mv "$f.new" "$f"; until [ -e "$f.read" ]; do sleep 0.05; done'
    service.create(manifest("script", script, metricsCollectorSpec=spec, maxTrialCount=1))
    assert observed(result_of_script(service))["loss"]["latest"] == "0.25"


def test_logs_keep_their_times_and_can_be_filtered_and_deleted(service, trial, connect):
    channel = connect(service)
    times = [f"2025-01-31T12:00:0{second}Z" for second in range(3)]
    entries = [(times[2], "loss", "1"), (times[0], "loss", "nan"), (times[1], "acc", "0.5"), (times[1], "loss", "3")]
    report(channel, trial, *entries, (times[2], "acc", "unavailable"))
    assert get(channel, trial) == [(times[0], "loss", "NaN"), *entries[2:], entries[0]]
    assert observed(service.get(f"trials/{trial}"))["loss"]["latest"] == "1"
    assert get(channel, trial, metric_name="acc") == [entries[2]]
    assert get(channel, trial, start_time=times[1], end_time="2025-01-31T13:00:01+01:00") == entries[2:]

    for name in [trial, trial, "unknown"]:
        delete(channel, name)
    assert get(channel, trial) == []
    report(channel, trial, *entries[2:])
    service.restart(kill=True)
    assert observed(service.post(f"trials/{trial}/tell", {"metrics": {"loss": 4}}))["loss"]["min"] == "3"
    channel = connect(service)
    wait_until(lambda: outcome(delete, channel, trial) == "OK")
    assert get(channel, trial) == []
    assert service.experiment()["status"]["currentOptimalTrial"]["bestTrialName"] == trial
    assert outcome(report, channel, trial, entries[0]).startswith("FAILED_PRECONDITION")


def test_a_repeat_counts_once_where_it_can_be_told_from_a_new_report(service, trial, connect):
    channel = connect(service)
    for _ in range(2):
        report(channel, trial, (NOON, "loss", "1"))
        report(channel, trial, (NOON, "loss", "2"), metadata=[("idempotency-key", "a")])
        report(channel, trial, ("2025-01-31T12:00:00.25Z", "loss", "3"))
        report(channel, trial, (NOON, "loss", "4"), ("2025-01-31T12:00:01Z", "loss", "5"))
    assert sorted(value for _, _, value in get(channel, trial)) == ["1", "1", "2", "3", "4", "5"]
    delete(channel, trial)
    report(channel, trial, ("2025-01-31T12:00:00.25Z", "loss", "3"))
    assert len(get(channel, trial)) == 1


def test_roles_and_namespaces_hold(service, trial, connect):
    def results(channel):
        calls = [(get,), (report, (NOON, "loss", "1")), (delete,)]
        return [outcome(call, channel, trial, *more).partition(":")[0] for call, *more in calls]

    for allowed, role in enumerate(["reader", "worker", "editor"], 1):
        for namespace in ["other", "default"]:
            body = {"name": f"{role}-{namespace}", "role": role, "namespaces": [namespace]}
            channel = connect(service, service.post("/trimpot/v1/tokens", body)["token"])
            count = allowed if namespace == "default" else 0
            assert results(channel) == ["OK"] * count + ["PERMISSION_DENIED"] * (3 - count), body
    service.delete("/trimpot/v1/tokens/editor-default")
    assert results(channel) == ["UNAUTHENTICATED"] * 3
    assert "407" in outcome(get, connect(service, "wrong"), trial)
    assert "403" in outcome(get, connect(service, address=f"127.0.0.1:{service.port}"), trial)


def test_bad_and_large_requests_are_refused_and_lose_nothing(start_service, connect):
    service = start_service(config={"limits": {"documentBytes": 200_000, "documentNodes": 8000}})
    service.create(external())
    trial, channel = name_of(ask(service)[0]), connect(service)
    good = (NOON, "loss", "1")

    def raw(method, message):
        channel.unary_unary(f"/api.v1.beta1.DBManager/{method}")(message, PATIENCE)

    for said, result in {
        "INVALID_ARGUMENT: time_stamp": outcome(report, channel, trial, good, ("noon", "loss", "1")),
        'not "tensor(é)%"': outcome(report, channel, trial, good, (NOON, "loss", "tensor(é)%")),
        "INVALID_ARGUMENT: trial_name": outcome(get, channel, ""),
        "NOT_FOUND": outcome(report, channel, "unknown", good),
        "not a valid protocol buffer": outcome(raw, "ReportObservationLog", b"\n\x7f"),
        "UNIMPLEMENTED: only Katib's": outcome(raw, "Other", b""),
        "compression": outcome(report, channel, trial, *[good] * 99, compression=grpc.Compression.Gzip),
        "limit of 2000 metric logs": outcome(report, channel, trial, *[good] * 2001),
        "limit of 200000 bytes": outcome(raw, "ReportObservationLog", bytes(3_000_000)),
    }.items():
        assert said in result
    assert get(channel, trial) == []
    report(channel, trial, *[good] * 2000)
    assert get(channel, trial) == [good] * 2000  # more than HTTP/2's first window, each way
    delete(channel, trial)
    with ThreadPoolExecutor(40) as pool:  # more than a connection takes at once
        list(pool.map(lambda _: report(channel, trial, *[good] * 51), range(40)))
    assert len(service.get(f"trials/{trial}/metrics")["points"]) == 2040
    assert "limit of 2000 metric logs" in outcome(get, channel, trial)


def test_a_listener_without_tokens_needs_its_flag(start_service, trimpot):
    port = free_port()
    refused = trimpot("serve", "--listen", "127.0.0.1:0", "--grpc-without-tokens", f"0.0.0.0:{port}", status=None)
    assert refused.returncode and "--allow-insecure" in refused.stderr
    service = start_service(arguments=["--grpc-without-tokens", f"127.0.0.1:{port}"])
    service.create(external())
    trial = name_of(ask(service)[0])
    direct = [("grpc.enable_http_proxy", 0)]
    with socket.create_connection(("127.0.0.1", port), PATIENCE) as stray:
        stray.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert b"HTTP" not in stray.makefile("rb").read()
    with grpc.insecure_channel(f"127.0.0.1:{port}", direct) as channel:
        report(channel, trial, (NOON, "loss", "1"))
        assert get(channel, trial) == [(NOON, "loss", "1")]
    with grpc.insecure_channel(f"127.0.0.1:{service.port}", direct) as channel:
        assert outcome(get, channel, trial) != "OK"


def test_grpc_listen_takes_only_tunnels(start_service, connect):
    port = free_port()
    service = start_service(config={"grpcListen": f"127.0.0.1:{port}"})
    assert outcome(get, connect(service, port=port), "unknown").startswith("NOT_FOUND")
    with socket.create_connection(("127.0.0.1", port), PATIENCE) as stray:
        stray.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert stray.recv(1) == b""
