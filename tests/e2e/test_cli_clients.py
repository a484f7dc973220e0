"""The commands that are clients of a service."""

import base64
import contextlib
import csv
import json
import re
import resource
import select
import shutil
import signal
import socket
import socketserver
import sqlite3
import stat
import threading

import pytest
import yaml

from harness import algorithm, assignments, free_port, manifest, parameter, state, wait_until
from terminal import Terminal

SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}, "stringData": {"value": "hunter2"}}


def grid(name="demo", **spec):
    """Three trials, of which x=1 is the best."""
    return manifest(name, algorithm=algorithm("grid"), parameters=[parameter("x", "int", min=1, max=3)], **spec)


def rows(table):
    """A table's rows by heading. Cutting at the headings' positions also checks the alignment."""
    heading, *lines = table.splitlines()
    starts = [word.start() for word in re.finditer(r"\S+", heading)]
    spans = list(zip(starts, [*starts[1:], None]))
    return [{heading[a:b].strip(): line[a:b].strip() for a, b in spans} for line in lines]


def name_of(item):
    return item["metadata"]["name"]


def ask(service):
    return name_of(service.post("experiments/demo/ask", {"count": 1})["items"][0])


def test_apply_creates_edits_and_refuses(trimpot, service):
    path = trimpot.write("m.yaml", manifest(runner="external"), SECRET)
    assert service.cli("apply", path, "--dry-run").stdout.count("created (dry run)") == 2
    assert service.get("experiments")["items"] == []
    assert service.cli("apply", "-f", path).stdout == "secret/key created\nexperiment/demo created\n"
    assert "experiment/demo unchanged" in service.cli("apply", path).stdout

    service.cli("suspend", "demo")
    edited = json.dumps(manifest(runner="external", maxTrialCount=9))
    assert service.cli("apply", "-f", "-", input=edited).stdout == "experiment/demo configured\n"
    assert (service.experiment()["spec"]["maxTrialCount"], service.experiment()["spec"]["suspend"]) == (9, True)

    trimpot.write("m.yaml", manifest(runner="external", objective={"type": "maximize", "objectiveMetricName": "loss"}))
    assert re.search(r"m.yaml:\d+: spec.objective.type: ", service.cli("apply", path, status=2).stderr)
    assert service.cli("apply", path, "--replace").stdout == "experiment/demo replaced\n"


def test_what_get_prints_can_be_applied_elsewhere(service, start_service):
    service.run(grid())
    other = start_service()
    other.cli("apply", "-", input=service.cli("get", "experiments", "-o", "yaml").stdout)
    assert other.wait()["spec"] == service.experiment()["spec"]


def test_get_shows_tables_and_documents_for_every_way_of_naming(trimpot, service):
    best = service.run(grid())["status"]["currentOptimalTrial"]["bestTrialName"]
    (row,) = rows(service.cli("get", "experiments").stdout)
    assert (row["STATE"], row["TRIALS"], row["BEST"], row["PARAMETERS"]) == ("Succeeded", "3/3", "loss=1", "x=1")

    table = service.cli("get", "trials", "demo").stdout
    assert sorted((row["loss"], row["x"], row["STATE"]) for row in rows(table)) == [
        ("1", "1", "Succeeded (best)"),
        ("2", "2", "Succeeded"),
        ("3", "3", "Succeeded"),
    ]
    assert service.cli("get", "demo").stdout.endswith(table)
    assert {row["OBJECTIVE"] for row in rows(service.cli("get", "trials").stdout)} == {"loss=1", "loss=2", "loss=3"}

    path = trimpot.write("m.yaml", grid())
    for form in (["demo"], ["experiment", "demo"], ["Experiments.kubeflow.org/demo"], ["-f", path], [path]):
        assert json.loads(service.cli("get", *form, "-ojson").stdout) == service.experiment()
    for form in ([best], ["trial", best], [f"trial/{best}"]):
        assert yaml.safe_load(service.cli("get", *form, "-o=yaml").stdout) == service.get(f"trials/{best}")
    assert service.cli("get", "suggestions", "-o", "name").stdout == "suggestion/demo\n"


def test_get_counts_the_trials_that_gave_no_result(service):
    service.run(manifest(script="true"))
    (row,) = rows(service.cli("get").stdout)
    assert (row["TRIALS"], row["FAILED"], row["NO-METRICS"]) == ("3/3", "0", "3")


def test_a_name_may_end_like_a_file(service):
    service.create({**SECRET, "metadata": {"name": "key.json"}})
    assert service.cli("get", "secret", "key.json", "-o", "name").stdout == "secret/key.json\n"
    assert "cannot read key.json" in service.cli("delete", "key.json", status=2).stderr
    assert service.cli("delete", "secret/key.json").stdout == "secret/key.json deleted\n"


def test_namespaces_and_labels(trimpot, service):
    labelled = manifest("labelled", runner="external")
    labelled["metadata"] |= {"labels": {"team": "vision"}, "namespace": ""}
    service.cli("-n", "lab", "apply", trimpot.write("m.yaml", labelled, manifest("plain", runner="external")))
    assert "-A" in service.cli("get").stderr
    assert [row["NAMESPACE"] for row in rows(service.cli("get", "exp", "-A").stdout)] == ["lab", "lab"]
    assert "add -n lab" in service.cli("delete", "plain", status=1).stderr
    assert 'did you mean "plain"' in service.cli("get", "plian", "-n", "lab", status=1).stderr
    assert service.cli("delete", "-nlab", "-l", "team in (vision)").stdout == "experiment/labelled deleted\n"
    assert service.cli("delete", "experiments", "--all", "-n", "lab").stdout == "experiment/plain deleted\n"


def test_get_watch_shows_each_change(trimpot, service):
    service.create(manifest(runner="external"))
    trial = ask(service)
    watcher = trimpot.spawn("get", "trials", "demo", "-w", env=service.client_env)
    assert watcher.stdout.readline().split()[:4] == ["NAME", "STATE", "loss", "x"]
    assert watcher.stdout.readline().split()[:2] == [trial, "Running"]
    service.post(f"trials/{trial}/tell", {"metrics": {"loss": 0.5}})
    assert watcher.stdout.readline().split()[:3] == [trial, "Succeeded", "0.5"]


def test_users_text_cannot_steer_the_terminal(trimpot, service):
    hostile = parameter("c", "categorical", list=["\x1b]0;title\x07\x9b2J"])
    script = r"printf '\033[31mred\033[0m \302\233 caf\303\251\n'; exit 1"
    path = trimpot.write("m.yaml", manifest(script=script, parameters=[hostile], maxTrialCount=1))
    printed = service.cli("run", path, status=1).stderr + service.cli("get", "demo", "-o", "wide").stdout
    printed += service.cli("get", "trials", "-o", "wide").stdout
    assert r"\x1b]0;title\x07\x9b2J" in printed
    assert not re.search("[\x1b\x07\x9b]", printed)
    assert service.cli("logs", "demo").stdout == "\x1b[31mred\x1b[0m \x9b café\n"
    for command, expected in (("logs", "red  café"), ("export", "title")):
        with Terminal(trimpot, command, "demo", env=service.client_env) as terminal:
            assert terminal.finish() == 0
            assert expected in terminal.output
            assert not re.search("[\x1b\x07\x9b]", terminal.output)


def test_logs_follows_a_trial_to_its_end(trimpot, service):
    gate = trimpot.folder / "open"
    service.create(manifest(script=f"echo one; until [ -e {gate} ]; do sleep 0.02; done; echo loss=2", maxTrialCount=1))
    trial = name_of(service.wait_for_trials(1)[0])
    follower = trimpot.spawn("logs", "-f", trial, env=service.client_env)
    assert follower.stdout.readline() == "one\n"
    gate.touch()
    assert (follower.stdout.read(), follower.wait()) == ("loss=2\n", 0)
    assert service.cli("logs", f"trial/{trial}", "--tail=1", "--attempt", "1").stdout == "loss=2\n"
    assert "nobody" in service.cli("logs", trial, "--replica", "nobody", status=1).stderr


def test_suspend_resume_kill_retry_and_delete(trimpot, service):
    service.create(manifest(script="exec sleep 600"))
    (trial,) = service.wait_for_trials(1)
    assert service.cli("suspend", "demo").stdout == "experiment/demo suspended\n"
    assert rows(service.cli("get").stdout)[0]["STATE"] == "Suspended"
    assert state(service.trials()[0]) == "Running"
    service.cli("suspend", "experiment/demo", "--interrupt")
    service.wait_for_trials(1, "Created")
    service.cli("resume", "demo")
    assert name_of(service.wait_for_trials(1)[0]) == name_of(trial)

    service.cli("suspend", "demo")
    assert "that is an experiment" in service.cli("kill", "demo", status=1).stderr
    assert service.cli("kill", name_of(trial)).stdout == f"trial/{name_of(trial)} killed\n"
    service.cli("wait", name_of(trial), status=1)
    service.cli("retry", "trial", name_of(trial))
    service.cli("resume", "demo")
    assert assignments(service.wait_for_trials(1)[0]) == assignments(trial)

    service.cli("delete", "trial", name_of(trial), status=2)
    service.cli("delete", "demo")
    wait_until(lambda: list(trimpot.processes()) == [service.process.pid], trimpot.processes)


def test_a_delete_that_is_stored_succeeds_though_the_service_stops(trimpot, service):
    ready = trimpot.folder / "ready"
    service.create(manifest(script=f"trap '' TERM; touch {ready}; sleep 600"))
    wait_until(ready.exists)
    deleter = trimpot.spawn("delete", "demo", env=service.client_env)
    wait_until(lambda: service.request("GET", "experiments/demo").status == 404)
    service.stop()
    assert deleter.communicate() == ("experiment/demo deleted\n", "")


def spawn_watcher(service, *arguments, **options):
    """Returns the command once the service has its watch."""
    wait_until(lambda: service.figure("trimpot_http_streams") == 0, "earlier watches to end")
    watcher = service.sandbox.spawn(*arguments, **options)
    wait_until(lambda: service.figure("trimpot_http_streams") == 1, "the watch to start")
    return watcher


def test_wait_rides_out_a_restart_and_reports_the_outcome(service):
    service.create(manifest(runner="external", maxTrialCount=1))
    trial = ask(service)
    assert "timed out" in service.cli("wait", "demo", "--timeout=50ms", status=1).stderr
    service.cli("wait", "experiment/demo", "--for=condition=running")

    waiter = spawn_watcher(service, "wait", "demo", "--data", service.data)
    service.kill()
    assert "Waiting" in waiter.stderr.readline()
    service.start().post(f"trials/{trial}/tell", {"metrics": {"loss": 1}})
    assert (waiter.communicate()[0], waiter.returncode) == ("experiment/demo Succeeded\n", 0)
    service.cli("wait", "demo", "--for", "condition=Failed", status=1)

    waiter = spawn_watcher(service, "wait", "demo", "--for=delete", env=service.client_env)
    service.delete("experiments/demo")
    assert waiter.wait() == 0


def test_waiting_for_the_deletion_of_what_has_gone_succeeds(trimpot, service):
    path = trimpot.write("m.yaml", manifest(runner="external"))
    for target in ("demo", "experiment/demo", path):
        assert "there is no experiment" in service.cli("wait", target, "--for=delete").stderr
    service.cli("wait", "demo", status=1)
    service.cli("wait", "demo", "--for=delete", env={"TRIMPOT_TOKEN": "wrong"}, status=1)
    service.create(manifest("stays", runner="external"))
    assert "timed out" in service.cli("wait", "demo", "stays", "--for=delete", "--timeout=50ms", status=1).stderr


def test_wait_gives_up_on_every_name_once_the_data_folder_has_gone(trimpot, service):
    for name in "ab":
        service.create(manifest(name, runner="external"))
    link = trimpot.folder / "link"
    link.symlink_to(service.data)
    waiter = spawn_watcher(service, "wait", "a", "b", "--data", link)
    link.unlink()
    service.stop()
    assert (waiter.communicate()[1].count("there are no experiments"), waiter.returncode) == (2, 1)


@pytest.fixture
def deleting_env(service):
    """For a client of a relay to the service, which deletes the experiment just before it passes a watch on."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", service.port)) as upstream:
                other = {self.request: upstream, upstream: self.request}
                while data := (source := select.select(other, [], [])[0][0]).recv(1 << 16):
                    if b"watch=true" in data:
                        service.request("DELETE", "experiments/demo")
                    other[source].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=[0.05]).start()
        yield {**service.client_env, "TRIMPOT_URL": f"http://127.0.0.1:{relay.server_address[1]}"}
        relay.shutdown()


@pytest.mark.parametrize("command", ["wait demo --for=delete", "run m.yaml", "get -w", "get demo -w"])
def test_a_deletion_just_before_the_watch_is_seen(trimpot, service, deleting_env, command):
    service.cli("apply", trimpot.write("m.yaml", manifest(runner="external")))
    output = trimpot.folder / "output"
    with output.open("w") as file:
        trimpot.spawn(*command.split(), env=deleting_env, stdout=file, stderr=file)
    wait_until(lambda: re.search("demo.*deleted", output.read_text()), output.read_text)


@pytest.mark.parametrize("names", [(), ("stays", "demo")])
def test_a_watch_that_loses_track_lists_again(service, names):
    count = 2001  # more than watchers are told of one by one
    service.create(manifest("stays", runner="external"))
    service.create(manifest(runner="external", maxTrialCount=count, parallelTrialCount=count))
    assert len(service.post("experiments/demo/ask", {"count": count})["items"]) == count
    watcher = service.sandbox.spawn("get", *names, "-w", env=service.client_env)
    assert [watcher.stdout.readline().split()[0] for _ in range(3)] == ["NAME", "stays", "demo"]
    service.delete("experiments/demo")
    assert re.match(r"demo .*\(deleted\)$", watcher.stdout.readline())
    service.cli("suspend", "stays")
    assert watcher.stdout.readline().split()[:2] == ["stays", "Suspended"]


def test_wait_outlasts_a_watch_that_loses_track(service):
    count = 2001
    service.create(manifest(runner="external", maxTrialCount=count, parallelTrialCount=count))
    service.post("experiments/demo/ask", {"count": count})
    waiter = spawn_watcher(service, "wait", "demo", "--for=delete", env=service.client_env)
    service.delete("experiments/demo")
    assert (waiter.communicate()[0], waiter.returncode) == ("experiment/demo deleted\n", 0)


def test_a_folder_can_be_read_and_tidied_with_no_service(trimpot, service):
    service.run(grid())
    service.create(manifest("unfinished", runner="external"))
    commands = [
        ("get", "trials", "demo"),
        ("logs", "demo"),
        ("export", "demo"),
        ("export", "demo", "--best"),
        ("wait", "demo"),
    ]
    live = [service.cli(*command).stdout for command in commands]
    service.stop()
    assert [trimpot(*command, "--data", service.data).stdout for command in commands] == live
    assert "cannot finish" in trimpot("wait", "unfinished", "--data", service.data, status=1).stderr
    assert "trimpot serve" in trimpot("suspend", "demo", "--data", service.data, status=1).stderr
    trimpot("delete", "demo", "--data", service.data)
    assert trimpot("get", "-o", "name", "--data", service.data).stdout == "experiment/unfinished\n"


def test_export(service):
    service.run(grid())
    table = list(csv.DictReader(service.cli("export", "demo").stdout.splitlines()))
    assert sorted(row["param.x"] for row in table) == ["1", "2", "3"]
    assert json.loads(service.cli("export", "demo", "-o", "json").stdout) == service.get(
        "experiments/demo/export", format="json"
    )
    job = yaml.safe_load(service.cli("export", "demo", "--best").stdout)
    assert job["spec"]["template"]["spec"]["containers"][0]["command"] == ["sh", "-c", "echo loss=1"]
    assert "status" not in job


def test_the_best_of_workers_trials_is_its_parameters(service):
    service.create(grid(runner="external"))
    assert "no best trial" in service.cli("export", "demo", "--best", status=1).stderr
    trial = service.post(f"trials/{ask(service)}/tell", {"metrics": {"loss": 1}})
    assert json.loads(service.cli("export", "demo", "--best", "-o", "json").stdout) == {
        "x": int(assignments(trial)["x"])
    }


def test_a_trial_reports_with_its_own_token(service):
    script = "trimpot report loss=0.5 other=1 --step 7 && trimpot report loss=nan"
    service.run(manifest(script=script, maxTrialCount=1, metricsCollectorSpec={"collector": {"kind": "Push"}}))
    points = service.get(f"trials/{name_of(service.trials()[0])}/metrics")["points"]
    assert [(point["value"], point["step"]) for point in points] == [(0.5, 7), ("NaN", 2)]
    assert "other was ignored" in service.cli("logs", "demo").stdout


def test_report_waits_for_the_service_and_says_when_to_stop(trimpot, service):
    service.create(manifest(runner="external"))
    trial = ask(service)
    service.kill()
    service.cli("report", "loss=9", "--trial", trial, "--timeout", "0", status=1)
    reporter = trimpot.spawn("report", "loss=1", "--trial", trial, env=service.client_env)
    assert "trying again" in reporter.stderr.readline()
    service.start()
    assert (reporter.communicate()[0], reporter.returncode) == ("", 0)
    assert [point["value"] for point in service.get(f"trials/{trial}/metrics")["points"]] == [1]
    service.post(f"trials/{trial}/kill", {})
    assert service.cli("report", "loss=1", "--trial", trial).stdout == "stop\n"


def test_a_backup_taken_under_load_restores(trimpot, service, start_service):
    service.create(manifest(maxTrialCount=100000, parallelTrialCount=2))
    before = service.wait_for_trials(3, "Succeeded")
    service.cli("backup", "copy.db")
    service.cli("suspend", "demo")
    copy = trimpot.folder / "copy.db"
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600
    assert "exists" in service.cli("backup", "copy.db", status=2).stderr
    service.cli("backup", "missing/copy.db", status=1)

    restored = trimpot.folder / "restored"
    restored.mkdir()
    shutil.copy(copy, restored / "trimpot.db")
    with contextlib.closing(sqlite3.connect(copy)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    count = len(json.loads(trimpot("get", "trials", "-o", "json", "--data", restored).stdout)["items"])
    second = start_service(data=restored)
    after = second.wait_for_trials(count + 2, "Succeeded")
    assert all(trial in after for trial in before)


def test_kubeconfig_holds_all_that_a_client_needs(trimpot, service):
    config = yaml.safe_load(trimpot("kubeconfig", "--data", service.data, "-n", "lab").stdout)
    assert yaml.safe_load(service.cli("kubeconfig").stdout)["clusters"] == config["clusters"]
    cluster = config["clusters"][0]["cluster"]
    assert config["contexts"][0]["context"]["namespace"] == "lab"
    secure = {"TRIMPOT_URL": cluster["server"], "TRIMPOT_TOKEN": config["users"][0]["user"]["token"]}
    assert "SSL_CERT_FILE" in trimpot("get", env=secure, status=1).stderr
    authority = trimpot.write("authority.pem", base64.b64decode(cluster["certificate-authority-data"]).decode())
    trimpot("get", env={**secure, "SSL_CERT_FILE": str(authority)})


def test_loopback_needs_no_proxy(service):
    proxy = f"http://127.0.0.1:{free_port()}"
    service.cli("get", env={"http_proxy": proxy, "ALL_PROXY": proxy, "no_proxy": "", "NO_PROXY": ""})


def test_a_wrong_address_or_token_says_what_to_set(trimpot, service):
    assert "TRIMPOT_TOKEN" in service.cli("get", env={"TRIMPOT_TOKEN": "wrong"}, status=1).stderr
    assert "TRIMPOT_TOKEN" in service.cli("get", env={"TRIMPOT_TOKEN": ""}, status=2).stderr
    assert "http://" in service.cli("get", env={"TRIMPOT_URL": "localhost"}, status=2).stderr
    assert "TRIMPOT_URL" in service.cli("get", env={"TRIMPOT_URL": f"http://127.0.0.1:{free_port()}"}, status=1).stderr
    service.cli("get", env={"TRIMPOT_URL": service.url + "/", "TRIMPOT_TOKEN": service.token + "\r\n"})


def test_serve_prints_a_link_logs_json_and_owns_its_folder(trimpot):
    serve = trimpot.spawn("serve", "--listen", "127.0.0.1:0", "--log-format", "json", preexec_fn=few_descriptors)
    assert re.match(r"Dashboard: http://127.0.0.1:\d+/", serve.stdout.readline())
    assert resource.prlimit(serve.pid, resource.RLIMIT_NOFILE) == (1024, 1024)
    assert "another service" in trimpot("serve", "--listen", "127.0.0.1:0", status=1).stderr
    serve.send_signal(signal.SIGINT)
    log = serve.communicate()[1]
    assert serve.returncode == 0
    assert {json.loads(line)["level"] for line in log.splitlines()} == {"info"}


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 1024))
