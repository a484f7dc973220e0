"""Who may use which route, where the service listens, and clients that misbehave."""

import contextlib
import json
import re
import socket
import ssl
import urllib.request

import pytest

from harness import API, free_port, manifest, wait_until

SESSION = "/trimpot/v1/session"


def test_every_route_with_every_lesser_token(service, tmp_path):
    script = f'cd {tmp_path}; echo "$TRIMPOT_TOKEN" > $TRIMPOT_TRIAL-; mv $TRIMPOT_TRIAL- $TRIMPOT_TRIAL; sleep 600'
    service.create(manifest(script=script, parallelTrialCount=2))
    mine, other = (trial["metadata"]["name"] for trial in service.wait_for_trials(2))
    wait_until(lambda: (tmp_path / mine).exists() and (tmp_path / other).exists())
    tokens = {name: (tmp_path / name).read_text().strip() for name in (mine, other)}
    reader = (service.data / "read-only-token").read_text()
    before = service.get(f"{API}/experiments")["items"][0]["spec"]

    paths = service.get("/trimpot/v1/openapi.json")["paths"]
    routes = [(method.upper(), path) for path in paths for method in paths[path] if path != "/healthz"]
    assert len(routes) > 60
    for method, template in routes:
        path = template.format(namespace="default", name=mine if "/trials/" in template else "demo", path="f")
        body = None if method == "GET" else {"metrics": {"loss": 1}}
        reports = method == "POST" and path.endswith("/metrics")
        reads = paths[template][method.lower()]["x-trimpot-role"] == "reader"  # test_roles.py checks these
        allowed = {200, 404}
        expected = [
            (None, {401}),
            (tokens[mine][:-1], {401}),
            (tokens[other], {403}),
            (tokens[mine], {200} if reports else {403}),
            (reader, allowed if reads else {403}),
        ]
        for token, statuses in expected:
            assert service.request(method, path, body, token=token).status in statuses, (method, path, token)

    elsewhere = f"{API}/namespaces/other/trials/{mine}/metrics"
    assert service.request("POST", elsewhere, {"metrics": {"loss": 1}}, token=tokens[mine]).status == 403
    assert service.request("GET", "/apis/unknown/v1", token=None).status == 401
    assert service.get("/healthz", token=None) == "ok\n"
    assert service.experiment()["spec"] == before
    assert len(service.wait_for_trials(2)) == 2


def test_a_browser_signs_in_and_writes_only_from_the_services_own_pages(service):
    [link_token] = re.findall(r"/#token=(\w+)", service.log)
    reply = service.request("POST", SESSION, token=link_token, headers={"Origin": service.url})
    cookie, *attributes = reply.headers["Set-Cookie"].split("; ")
    assert cookie.startswith(f"trimpot-{service.port}=")
    assert service.token not in cookie + service.log
    assert {"HttpOnly", "SameSite=Strict"} <= set(attributes)

    def as_browser(method, path, body=None, **headers):
        return service.request(method, path, body, token=None, headers={"Cookie": cookie, **headers})

    service.restart()
    assert as_browser("GET", SESSION).json["role"] == "owner"
    document = manifest(runner="external")
    for headers in [{}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": f"{service.url}.example"}]:
        assert as_browser("POST", "experiments", document, **headers).status == 403
    assert as_browser("POST", "experiments", document, Origin=service.url).status == 201
    assert "Max-Age=0" in as_browser("DELETE", SESSION, Origin=service.url).headers["Set-Cookie"]

    reader = (service.data / "read-only-token").read_text()
    cookie = service.request("POST", SESSION, token=reader).headers["Set-Cookie"].split("; ")[0]
    assert as_browser("GET", SESSION).json["role"] == "reader"
    assert as_browser("DELETE", "experiments/demo", Origin=service.url).status == 403


def endpoint(service):
    return json.loads((service.data / "endpoint.json").read_text())


def check_health_over_tls(url, certificate):
    context = ssl.create_default_context(cafile=certificate)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    with urllib.request.urlopen(f"{url}/healthz", context=context) as reply:
        assert reply.read() == b"ok\n"


def test_the_tls_port_and_certificate_outlast_restarts_and_runs(service, trimpot):
    first, certificate = endpoint(service), (service.data / "tls.crt").read_text()
    service.stop()
    trimpot("run", trimpot.write("m.yaml", manifest(maxTrialCount=1)), "--data", service.data)
    assert endpoint(service)["url"] == service.url
    service.start()
    assert (endpoint(service), (service.data / "tls.crt").read_text()) == (first, certificate)
    check_health_over_tls(first["tlsUrl"], first["certificate"])
    assert service.get("/trimpot/v1/endpoint") == {"tlsUrl": first["tlsUrl"], "certificate": certificate}
    assert service.data.stat().st_mode & 0o777 == 0o700
    for name in ["token", "read-only-token", "signing-key", "tls.key", "endpoint.json"]:
        assert (service.data / name).stat().st_mode & 0o777 == 0o600


def test_with_the_users_certificate_trials_still_report(start_service, trimpot):
    made = start_service().data
    service = start_service(arguments=["--tls-cert", made / "tls.crt", "--tls-key", made / "tls.key"])
    check_health_over_tls(f"https://localhost:{service.port}", made / "tls.crt")
    with pytest.raises(OSError):
        service.get("/healthz")
    path = trimpot.write("m.yaml", manifest(script="trimpot report loss=1", maxTrialCount=1))
    trimpot("run", path, "--data", service.data)
    wrong = trimpot(
        "serve", "--listen", "127.0.0.1:0", "--tls-cert", made / "tls.crt", "--tls-key", made / "token", status=2
    )
    assert "not a PEM certificate and its key" in wrong.stderr


def test_addresses_that_are_refused(service, trimpot):
    cases = [(f"0.0.0.0:{free_port()}", 2, "--tls"), (":0", 2, "--allow-insecure"), ("8080", 2, "HOST:PORT")]
    for address, status, cause in [*cases, (f"127.0.0.1:{service.port}", 1, "in use")]:
        assert cause in trimpot("serve", "--listen", address, status=status).stderr
    second = trimpot("serve", "--listen", "127.0.0.1:0", "--data", service.data, status=1)
    assert "another service" in second.stderr
    assert service.get("/healthz") == "ok\n"


def test_slow_clients_and_stalled_watchers_hold_up_nobody(service):
    watch = f"GET /api/v1/configmaps?watch=1 HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer {service.token}\r\n\r\n"
    slow_body = watch.replace("GET", "POST").replace("\r\n\r\n", "\r\nContent-Length: 99\r\n\r\n{")
    with contextlib.ExitStack() as clients:
        for request in ["", "GET /heal", slow_body] * 200 + [watch] * 20:
            clients.enter_context(socket.create_connection(("127.0.0.1", service.port))).sendall(request.encode())
        wait_until(lambda: service.figure("trimpot_http_streams") == 20)
        for i in range(6):  # more than the sockets' buffers hold
            data = {"text": "x" * 1_000_000}
            service.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": f"m{i}"}, "data": data})
        assert service.run(manifest(maxTrialCount=1))["status"]["trialsSucceeded"] == 1
    wait_until(lambda: service.figure("trimpot_http_streams") == 0, "the watches to end with their clients")
    wait_until(lambda: service.figure("trimpot_trials_finished_total") == 1, "the figures, which follow the commit")
    assert service.figure('trimpot_http_replies_total{code="5xx"}') == 0


def test_the_dashboard_needs_no_token_and_may_load_only_its_own_scripts(service):
    page = service.request("GET", "/", token=None)
    assert (page.status, page.headers.get_content_type()) == (200, "text/html")
    policy = page.headers["Content-Security-Policy"].split("; ")
    assert {"default-src 'self'", "frame-ancestors 'none'"} <= set(policy)
    assert not any(rule.startswith("script-src") for rule in policy)
    for path in ["/token", "/assets/../token"]:
        assert service.request("GET", path, token=None).status == 404
