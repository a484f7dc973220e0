"""A real Kubernetes on this machine: etcd, the control plane and, if wanted, a kubelet with containerd.

It changes mounts and network devices, so it starts only in the namespaces that scripts/test-kubernetes makes.
Run as a program, it starts a cluster and then pytest, whose processes find it through the folder in TEST_CLUSTER.
"""

import base64
import contextlib
import http.client
import json
import os
import secrets
import signal
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path

from kubernetes_images import write_images

from harness import ROOT, require, wait_until

HOST = "10.77.0.1"  # this machine, as pods see it
API_PORT = 6443
ETCD = "http://127.0.0.1:2379"
# The kubelet sets these for the whole machine. It gets copies to write to.
KERNEL_SETTINGS = ["vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops"]
KERNEL_SETTINGS += ["kernel/keys/root_maxkeys", "kernel/keys/root_maxbytes"]
ALONE = "killing_the_api_server"  # in the name of a test that others must not run beside


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout


class KubernetesCluster:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.server = f"https://{HOST}:{API_PORT}"
        self.certificate, self.key = self.folder / "cluster.crt", self.folder / "cluster.key"
        self.audit_log = self.folder / "audit.log"
        self._kubeconfig, self._tokens = self.folder / "kubeconfig", self.folder / "tokens.csv"
        self._daemons = {}
        self._ctr = None

    @property
    def _token(self):
        return self._tokens.read_text().partition(",")[0]

    def _write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def _spawn(self, name, prefix=(), **flags):
        command = [*prefix, require(name), *(f"--{key.replace('_', '-')}={value}" for key, value in flags.items())]
        with (self.folder / f"{name}.log").open("ab") as log:
            self._daemons[name] = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self._write(f"{name}.pid", self._daemons[name].pid)

    def _await(self, name, check):
        def log():
            return f"{name}:\n" + (self.folder / f"{name}.log").read_text()[-3000:]

        def ready():
            assert name not in self._daemons or self._daemons[name].poll() is None, log()
            with contextlib.suppress(OSError, AssertionError):
                return check()

        wait_until(ready, log)

    def send(self, method, path, body=None, token=None):
        """As an administrator, unless there is a token. Returns the reply's status and text."""
        context = ssl.create_default_context(cafile=self.certificate)
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        with contextlib.closing(http.client.HTTPSConnection(HOST, API_PORT, context=context, timeout=60)) as server:
            headers = {"Authorization": f"Bearer {token or self._token}", "Content-Type": kind}
            server.request(method, path, None if body is None else json.dumps(body), headers)
            reply = server.getresponse()
            return reply.status, reply.read().decode()

    def request(self, method, path, body=None):
        """Returns the JSON or text of a reply that must be a success."""
        status, text = self.send(method, path, body)
        assert status < 300, f"{method} {path}: {status} {text}"
        return json.loads(text) if text.startswith("{") else text

    def items(self, path):
        return self.request("GET", path)["items"]

    def kubectl(self, *arguments, input=None):
        options = ["--kubeconfig", self._kubeconfig, "--cache-dir", self.folder / "kubectl"]
        return run(require("kubectl"), *options, *arguments, input=input)

    def kubeconfig(self, user, **cluster):
        authority = base64.b64encode(self.certificate.read_bytes()).decode()
        cluster = {"server": self.server, "certificate-authority-data": authority, **cluster}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
        }

    def add_namespace(self, name):
        """Makes a namespace with the project's RBAC, and returns a token of its service account."""
        self.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        self.kubectl("create", "--validate=false", "--namespace", name, "-f", ROOT / "conf/kubernetes-rbac.yaml")
        accounts = f"/api/v1/namespaces/{name}/serviceaccounts"
        self._await("kube-controller-manager", lambda: self.request("GET", f"{accounts}/default"))
        return self.request("POST", f"{accounts}/trimpot/token", {"spec": {}})["status"]["token"]

    def start(self):
        assert os.environ.get("TRIMPOT_TEST_NAMESPACES"), "run this with scripts/test-kubernetes"
        self._tokens.write_text(f"{secrets.token_hex()},admin,admin,system:masters\n")
        run("ip", "link", "set", "lo", "up")
        # Without an address of its own, a bridge borrows a pod's, and the other pods lose it when that one ends.
        run("ip", "link", "add", "pods", "address", "02:00:0a:4d:00:01", "type", "bridge")
        run("ip", "address", "add", f"{HOST}/16", "dev", "pods")
        run("ip", "link", "set", "pods", "up")
        # One certificate is the authority, the server's and the API server's identity to the kubelet.
        new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", self.key]
        names = ["-subj", "/CN=cluster", "-addext", f"subjectAltName=IP:{HOST},DNS:cluster.test"]
        run("openssl", "req", "-x509", *new_key, *names, "-out", self.certificate)
        self._write("kubeconfig", self.kubeconfig({"token": self._token}))
        self._spawn("etcd", data_dir=self.folder / "etcd", unsafe_no_fsync="true", log_level="warn")
        self.start_api_server()
        client = {"kubeconfig": self._kubeconfig, "secure_port": 0, "leader_elect": "false"}
        client |= {"kube_api_qps": 500, "kube_api_burst": 500}
        controllers = "job,garbagecollector,serviceaccount,root-ca-cert-publisher,resourcequota,deployment,replicaset"
        self._spawn("kube-controller-manager", **client, controllers=controllers, root_ca_file=self.certificate)
        self._spawn("kube-scheduler", **client)
        return self

    def start_api_server(self):
        rules = [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}]
        policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}
        self._spawn(
            "kube-apiserver",
            etcd_servers=ETCD,
            advertise_address=HOST,
            secure_port=API_PORT,
            service_cluster_ip_range="10.78.0.0/24",
            tls_cert_file=self.certificate,
            tls_private_key_file=self.key,
            client_ca_file=self.certificate,
            token_auth_file=self._tokens,
            authorization_mode="RBAC",
            disable_admission_plugins="TaintNodesByCondition",
            service_account_issuer=self.server,
            service_account_key_file=self.certificate,
            service_account_signing_key_file=self.key,
            kubelet_client_certificate=self.certificate,
            kubelet_client_key=self.key,
            kubelet_preferred_address_types="InternalIP",
            audit_policy_file=self._write("audit.json", policy),
            audit_log_path=self.audit_log,
        )
        self._await("kube-apiserver", lambda: self.request("GET", "/readyz"))

    def kill_api_server(self):
        os.kill(int((self.folder / "kube-apiserver.pid").read_text()), signal.SIGKILL)

    def requests_of(self, namespace):
        """The audit records of what that namespace's service account has asked."""
        records = map(json.loads, self.audit_log.read_text().rpartition("\n")[0].splitlines())
        account = f"system:serviceaccount:{namespace}:trimpot"
        return [r for r in records if r["user"]["username"] == account and r["stage"] == "RequestReceived"]

    def _isolate_mounts(self):
        for folder in ("/run", "/var/log", "/var/lib"):
            run("mount", "-t", "tmpfs", "scratch", folder)
        for setting in KERNEL_SETTINGS:
            copy = self._write(f"kernel/{Path(setting).name}", Path("/proc/sys", setting).read_text())
            run("mount", "--bind", copy, f"/proc/sys/{setting}")
        run("mount", "--make-rshared", "/")

    def _start_containerd(self):
        addresses = {"type": "host-local", "subnet": "10.77.0.0/16", "gateway": HOST}
        plugins = [{"type": "bridge", "bridge": "pods", "ipam": addresses}]
        self._write("cni/pods.conflist", {"cniVersion": "0.4.0", "name": "pods", "plugins": plugins})
        settings = f"""
            version = 2
            [plugins."io.containerd.internal.v1.opt"]
            path = "/run/containerd-opt"
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "localhost/shell:test"
            disable_cgroup = true
            disable_apparmor = true
            restrict_oom_score_adj = true
            cni = {{bin_dir = "/usr/lib/cni", conf_dir = "{self.folder}/cni"}}
        """
        # With cgroup v1, hiding that hierarchy keeps pods under the memory limit of whoever runs the tests.
        script = '! mountpoint -q /sys/fs/cgroup/memory || umount /sys/fs/cgroup/memory; exec "$@"'
        prefix = ["unshare", "--mount", "--propagation", "slave", "sh", "-c", script, "-"]
        self._spawn("containerd", prefix, config=self._write("containerd.toml", settings))
        self._ctr = [require("ctr"), "--namespace", "k8s.io"]
        self._await("containerd", lambda: run(*self._ctr, "version"))
        run(*self._ctr, "images", "import", write_images(self.folder / "images.tar"))

    def start_node(self):
        self._isolate_mounts()
        self._start_containerd()
        settings = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "authentication": {"x509": {"clientCAFile": str(self.certificate)}},
            "authorization": {"mode": "AlwaysAllow"},
            "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
            "cgroupsPerQOS": False,
            "enforceNodeAllocatable": [],
            "failSwapOn": False,
            "oomScoreAdj": 0,
            "makeIPTablesUtilChains": False,
            "resolvConf": "",
            "volumePluginDir": "/run/volume-plugins",
            "evictionHard": {"memory.available": "1Mi"},
            "imageGCHighThresholdPercent": 100,
        }
        config = self._write("kubelet.json", settings)
        self._spawn("kubelet", config=config, kubeconfig=self._kubeconfig, hostname_override="node", node_ip=HOST)
        conditions = lambda: self.request("GET", "/api/v1/nodes/node")["status"]["conditions"]  # noqa: E731
        self._await("kubelet", lambda: any(c["type"] == "Ready" and c["status"] == "True" for c in conditions()))
        return self

    def close(self):
        for name, daemon in reversed(self._daemons.items()):
            if name == "containerd" and daemon.poll() is None:  # only runc can remove the containers' cgroups
                tasks = run(*self._ctr, "tasks", "list", "--quiet").split()
                subprocess.run([*self._ctr, "tasks", "delete", "--force", *tasks], capture_output=True)
            with daemon:
                daemon.kill()
        for setting in KERNEL_SETTINGS if self._ctr else []:
            run("umount", "--lazy", f"/proc/sys/{setting}")


def main(arguments):
    """Tests mostly wait for pods, so several run at once. With arguments, they run one by one."""
    tests = Path(__file__).with_name("test_kubernetes.py")
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--timeout", "600", tests]
    passes = [arguments] if arguments else [["-n", "5", "--dist", "worksteal", "-k", f"not {ALONE}"], ["-k", ALONE]]
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(KubernetesCluster(folder)) as cluster:
        cluster.start().start_node()
        os.environ["TEST_CLUSTER"] = folder
        return max(subprocess.run(command + options).returncode for options in passes)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
