"""Trial templates of every job kind, in which each replica runs a shell script."""

import subprocess

from harness import manifest, require

OPERATORS = {  # kind: the key of its replica specs, and replicas by role
    "PyTorchJob": ("pytorchReplicaSpecs", {"Master": 1, "Worker": 2}),
    "TFJob": ("tfReplicaSpecs", {"Chief": 1, "Worker": 1, "PS": 1}),
    "XGBoostJob": ("xgbReplicaSpecs", {"Master": 1, "Worker": 2}),
    "MXJob": ("mxReplicaSpecs", {"Scheduler": 1, "Server": 1, "Worker": 2}),
    "MPIJob": ("mpiReplicaSpecs", {"Launcher": 1, "Worker": 2}),
}
REPLICA = {"name": "REPLICA", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}
SHELL_JOB_TYPE = {"racetrack": {"jobTypes": {"shell": {"command": ["sh", "-c", 'eval "$SCRIPT"']}}}}


def pod(script):
    container = {"name": "main", "env": [REPLICA]} | ({"command": ["sh", "-c", script]} if script else {})
    return {"spec": {"containers": [container]}}


def kubeflow(kind, script, restart="Never", scripts=None, **spec):
    """`scripts` has those of the roles that differ."""
    key, roles = OPERATORS[kind]
    replicas = {
        role: {"replicas": count, "restartPolicy": restart, "template": pod((scripts or {}).get(role, script))}
        for role, count in roles.items()
    }
    return {"apiVersion": "kubeflow.org/v1", "kind": kind, "spec": {key: replicas, **spec}}


def train_job(script, **trainer):
    spec = {"runtimeRef": {"name": "torch-distributed"}, "trainer": {"command": ["sh", "-c", script], **trainer}}
    return {"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": "TrainJob", "spec": spec}


def pai_dlc(script, nodes=None, **properties):
    specs = [
        {"Type": role, "PodCount": count, "Image": "debian", "EcsSpec": "ecs.c6.large", "UseSpotInstance": False}
        for role, count in (nodes or {"Worker": 2}).items()
    ]
    required = {"DisplayName": "demo", "WorkspaceId": "1", "JobType": "PyTorchJob", "JobSpecs": specs}
    return {"Type": "ALIYUN::PAIDLC::Job", "Properties": {**required, "UserCommand": script, **properties}}


def racetrack(remote, **fields):
    required = {"name": "demo", "owner_email": "owner@example.com", "jobtype": "python3:latest"}
    return {**required, "git": {"remote": str(remote)}, **fields}


def experiment(job, name="demo", template=None, **spec):
    return manifest(name, trialTemplate={"trialSpec": job, **(template or {})}, **{"maxTrialCount": 1, **spec})


def commit(folder, files, branch="main"):
    """Commits the files, {path: text}, to the repository in `folder`, which is made if need be. Returns the commit."""

    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        return subprocess.check_output([require("git"), *identity, *arguments], cwd=folder, text=True).strip()

    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    git("init", "--quiet")
    git("checkout", "--quiet", "-B", branch)
    git("add", "--all")
    git("commit", "--quiet", "--message", "Change")
    return git("rev-parse", "HEAD")
