"""The collectors that need something of the plan: a Custom collector's process and a Prometheus port."""

import sys

from harness import assignments, manifest, observed, state

PUSH = """import json, os, sys, time, urllib.request
while not (os.path.exists(sys.argv[1]) and (text := open(sys.argv[1]).read())):
    time.sleep(0.01)
url = "{TRIMPOT_URL}/apis/kubeflow.org/v1beta1/namespaces/{TRIMPOT_NAMESPACE}/trials/{TRIMPOT_TRIAL}/metrics"
headers = {"Authorization": "Bearer " + os.environ["TRIMPOT_TOKEN"], "Content-Type": "application/json"}
body = json.dumps({"metrics": {"loss": float(text)}}).encode()
urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
    urllib.request.Request(url.format(**os.environ), body, headers))
"""
EXPORTER = """import http.server, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"loss {sys.argv[2]}\\n".encode())
http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).handle_request()
"""


def custom(*command):
    collector = {"kind": "Custom", "customCollector": {"name": "collector", "command": command}}
    return {"collector": collector, "source": {"fileSystemPath": {"path": "/katib/result", "kind": "File"}}}


def assert_each_trial_has_its_own_loss(service):
    for trial in service.trials():
        assert observed(trial)["loss"]["latest"] == assignments(trial)["x"]


def test_a_custom_collector_reads_the_trials_file_and_reports_after_it_ends(service):
    collector = custom(sys.executable, "-c", PUSH, "/katib/result")
    script = "echo ${trialParameters.x} > /katib/result"
    service.run(manifest(script=script, parallelTrialCount=3, metricsCollectorSpec=collector))
    assert_each_trial_has_its_own_loss(service)


def test_a_silent_custom_collector_cannot_hang_the_trial(service):
    service.run(manifest(maxTrialCount=1, metricsCollectorSpec=custom("sleep", "777")))
    assert state(service.trials()[0]) == "MetricsUnavailable"
    assert not any("sleep" in line for line in service.sandbox.processes().values())


def test_parallel_trials_are_scraped_on_their_own_ports(service):
    template = {"command": [sys.executable, "-c", EXPORTER, "8080", "${trialParameters.x}"]}
    collector = {"collector": {"kind": "PrometheusMetric"}}
    service.run(manifest(trialTemplate=template, parallelTrialCount=3, metricsCollectorSpec=collector))
    assert_each_trial_has_its_own_loss(service)
