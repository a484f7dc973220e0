"""A real Slurm on this machine: munged, slurmctld and two slurmd, with no accounting database."""

import os
import socket
import subprocess
from pathlib import Path

from harness import require, unavailable, wait_until

NODES = ["node1", "node2"]

CONFIGURATION = """
ClusterName=trimpot
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=10
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
MessageTimeout=3
KillWait=2
MinJobAge=2
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/completed
GresTypes=gpu
NodeName=DEFAULT CPUs=4 RealMemory=2048 Gres=gpu:2
NodeName=node1 NodeHostname={host} NodeAddr=127.0.0.2 Port=16001
NodeName=node2 NodeHostname={host} NodeAddr=127.0.0.3 Port=16002
PartitionName=normal Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF
"""


class SlurmCluster:
    """Slurm's daemons listen on every address, so this refuses to start where there is any but loopback."""

    def __init__(self, folder):
        if os.geteuid() != 0 or [name for _, name in socket.if_nameindex() if is_up(name)] != ["lo"]:
            unavailable("Slurm needs root and a network namespace of its own: run scripts/test-slurm")
        self.folder = Path(folder)
        self.env = {"SLURM_CONF": str(self.folder / "slurm.conf")}
        self._daemons = {}

    def __call__(self, *command, check=True):
        """Runs one of Slurm's commands and returns its output."""
        for name, daemon in self._daemons.items():
            assert daemon.poll() is None, (self.folder / f"{name}.log").read_text()
        done = subprocess.run(command, env=os.environ | self.env, capture_output=True, text=True, cwd=self.folder)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout

    def start(self):
        folder = self.folder
        folder.chmod(0o755)
        # Slurm's getaddrinfo finds nothing on a machine whose only address is 127.0.0.1.
        self("ip", "address", "replace", "127.0.0.2/32", "dev", "lo")
        for name in ["state", *NODES]:
            (folder / name).mkdir()
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, host=socket.gethostname().split(".")[0]))
        # Slurm hands out any device file as a GPU.
        (folder / "gres.conf").write_text("Name=gpu File=/dev/zero\nName=gpu File=/dev/full\n")
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self._spawn("munged", "munged", "--foreground", "--origin=127.0.0.1", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists, "munged")
        self.start_controller()
        for node in NODES:
            self._spawn(node, "slurmd", "-D", "-N", node)
        self.wait_until_idle()
        return self

    def start_controller(self):
        self._spawn("slurmctld", "slurmctld", "-D")
        wait_until(lambda: " is UP" in self("scontrol", "ping", check=False), "slurmctld")

    def stop_daemon(self, name):
        with self._daemons.pop(name) as daemon:
            daemon.terminate()

    def wait_until_idle(self):
        def states():
            return self("sinfo", "--noheader", "--Node", "--partition=normal", "--format=%t").split()

        wait_until(lambda: states() == ["idle"] * len(NODES), lambda: f"idle nodes: {states()}")

    def jobs(self, *options):
        """The ids of the jobs that are pending, running or completing."""
        return self("squeue", "--noheader", "--format=%i", *options).split()

    def completed(self):
        """The names of all jobs that have ever ended."""
        words = (self.folder / "completed").read_text().split()
        return [word.removeprefix("Name=") for word in words if word.startswith("Name=")]

    def clear(self):
        self("scancel", "--user=root", check=False)
        wait_until(lambda: not self.jobs(), "an empty queue")

    def close(self):
        for name in reversed(list(self._daemons)):
            self.stop_daemon(name)

    def _spawn(self, name, program, *arguments):
        with (self.folder / f"{name}.log").open("ab") as log:
            self._daemons[name] = subprocess.Popen(
                [require(program), *arguments], env=os.environ | self.env, stdout=log, stderr=log, cwd=self.folder
            )


def is_up(interface):
    """A new namespace may hold tunnel devices, which are down."""
    return bool(subprocess.check_output([require("ip"), "link", "show", "up", "dev", interface]))
