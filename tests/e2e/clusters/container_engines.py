"""Real container engines with stores of their own, and a registry on loopback that serves images made here."""

import contextlib
import gzip
import hashlib
import json
import os
import platform
import subprocess
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from kubernetes_images import busybox_links, layer

from harness import require, wait_until

MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json"
# Low enough for a machine whose own hard limits are below an engine's defaults.
LIMITS = ["--ulimit=nofile=1024:1024", "--ulimit=nproc=4096:4096"]


def digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


class RegistryHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        registry = self.server
        name, _, reference = self.path.removeprefix("/v2/").partition("/manifests/")
        reference = reference or self.path.rpartition("/")[2]
        body = b"{}" if self.path == "/v2/" else registry.content.get(reference, registry.tags.get(name))
        if reference in registry.layers and self.command == "GET":
            registry.downloads.append(reference)
            registry.open.wait()
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", MANIFEST_TYPE if body and "/manifests/" in self.path else "application/json")
        body = body or b'{"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}'
        self.send_header("Docker-Content-Digest", digest(body))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET  # noqa: N815


class Registry(ThreadingHTTPServer):
    """Layers are held back while `open` is clear, and `downloads` lists those that were asked for."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), RegistryHandler)
        self.folder, self.address = folder, f"localhost:{self.server_port}"
        self.content, self.tags, self.layers, self.downloads = {}, {}, set(), []
        self.open = threading.Event()
        self.open.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def _store(self, kind, content):
        self.content[digest(content)] = content
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": digest(content), "size": len(content)}

    def publish(self, name, scripts=None, **config):
        """Makes an image of BusyBox and `scripts`, {path: text}, and returns its name."""
        files = {"bin/busybox": require("busybox")}
        for path, text in {"name": name, **(scripts or {})}.items():
            files[path] = self.folder / f"{name}-{len(files)}"
            files[path].write_text(f"#!/bin/sh\n{text}\n")
            files[path].chmod(0o755)
        # With these, a test that mounts /usr has this machine's Python and Bash.
        content = layer(files, busybox_links() | {"lib": "usr/lib", "lib64": "usr/lib64", "bin/bash": "/usr/bin/bash"})
        description = {
            "os": "linux",
            "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
            "config": {"Env": ["PATH=/bin:/usr/bin", "FROM_IMAGE=yes"], **config},
            "rootfs": {"type": "layers", "diff_ids": [digest(content)]},
        }
        stored = self._store("layer.v1.tar+gzip", gzip.compress(content, 1))
        self.layers.add(stored["digest"])
        parts = {"config": self._store("config.v1+json", json.dumps(description).encode()), "layers": [stored]}
        self.tags[name] = json.dumps({"schemaVersion": 2, "mediaType": MANIFEST_TYPE, **parts}).encode()
        self._store("manifest.v1+json", self.tags[name])
        return f"{self.address}/{name}:1"


@dataclass
class Engine:
    name: str
    options: list = field(default_factory=list)
    run_options: list = field(default_factory=list)
    env: dict = field(default_factory=dict)

    def settings(self, *run_options, **more):
        """The configuration's `containers`."""
        options = {"globalOptions": self.options, "runOptions": [*self.run_options, *run_options]}
        return {"program": require(self.name), **options, **more}

    def __call__(self, *words):
        return subprocess.check_output([self.name, *self.options, *words], text=True, env=os.environ | self.env)

    def leftovers(self):
        """Containers, running or not, and the processes of any."""
        found = [] if self.name == "apptainer" else self("ps", "--all", "--quiet").split()
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                if (line := path.read_bytes()).startswith((b"/.trimpot-shim", b"sleep\x00600")):
                    found.append(line)
        return found


@contextlib.contextmanager
def podman(folder, registry):
    registries = folder / "registries.conf"
    registries.write_text(f'[[registry]]\nlocation = "{registry.address}"\ninsecure = true\n')
    places = [f"--root={folder}/root", "--runroot=/run/podman-test", "--tmpdir=/run/podman-test/tmp"]
    options = ["--runtime=runc", "--storage-driver=vfs", "--cgroup-manager=cgroupfs", "--events-backend=none"]
    yield Engine("podman", places + options, LIMITS, {"CONTAINERS_REGISTRIES_CONF": str(registries)})


@contextlib.contextmanager
def docker(folder, _registry):
    address = "unix:///run/docker-test.sock"
    places = [f"--data-root={folder}/root", "--exec-root=/run/docker-test", "--pidfile=/run/docker-test.pid"]
    options = ["--storage-driver=vfs", "--bridge=none", "--iptables=false", "--ip-forward=false", f"--host={address}"]
    with (
        (folder / "dockerd.log").open("w") as log,
        subprocess.Popen([require("dockerd"), *places, *options], stdout=log, stderr=log) as daemon,
    ):
        wait_until(lambda: "API listen on" in (folder / "dockerd.log").read_text(), f"dockerd; see {log.name}")
        yield Engine("docker", [f"--host={address}"], LIMITS)
        daemon.terminate()


@contextlib.contextmanager
def apptainer(folder, _registry):
    # Root would otherwise ask for every capability, which a test machine may lack.
    yield Engine(
        "apptainer",
        run_options=["--no-privs"],
        env={"APPTAINER_CACHEDIR": str(folder / "cache"), "APPTAINER_NOHTTPS": "true"},
    )
