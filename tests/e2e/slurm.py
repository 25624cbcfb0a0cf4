"""A real Slurm of two nodes, which runs in namespaces of its own and so can reach nothing outside them."""
import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

from harness import ROOT
from recording import wait_for

CONFIGURATION = """\
ClusterName=test
SlurmctldHost=head(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
MessageTimeout=60
KillWait=2
ReturnToService=2
PluginDir={plugins}
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
NodeName=node[0-1] NodeHostname=head NodeAddr=127.0.0.1 Port=[7000-7001] CPUs=4
PartitionName=all Nodes=ALL Default=YES
"""

# Slurm looks addresses up only if a device other than loopback has one. All ends when standard input closes.
START = """\
hostname head
ip link set lo up
ip link add one type veth peer name other
ip address add 192.0.2.1/24 dev one
ip link set one up
ip link set other up
slurmctld-wlm -D &
for node in node0 node1; do
    mkdir $node
    slurmd-wlm -D -N $node -d "$(command -v slurmstepd-wlm)" &
done
touch started
read -r _
"""
NAMESPACES = ["--net", "--uts", "--pid", "--mount"]


class Cluster:
    def __init__(self, first_process, environment):
        self.enter = ["nsenter", "--target", first_process, *NAMESPACES]
        self.environment = environment

    def run(self, *command, status=0, **options):
        """Runs a command on the head node, in the current directory."""
        done = subprocess.run([*self.enter, f"--wdns={os.getcwd()}", *map(str, command)], capture_output=True,
                              text=True, env={**os.environ, **self.environment}, timeout=200,
                              **{"stdin": None if "input" in options else subprocess.DEVNULL, **options})
        assert status in (None, done.returncode) and "Sanitizer" not in done.stderr, done.stderr
        return done

    def submit(self, script, *options):
        """Gives the job's id."""
        return self.run("sbatch", "--parsable", *options, input=f"#!/bin/bash\n{script}\n").stdout.strip()

    def wait(self, job):
        """Gives the state in which the job ended, or the states of an array's."""
        def states(*options):
            return self.run("squeue", "--noheader", "--array", "--jobs", job, "--format", "%T", *options).stdout.split()
        wait_for(lambda: not states(), seconds=200, pause=0.2)
        return states("--states", "all")


@contextlib.contextmanager
def cluster():
    slurm = Path(subprocess.check_output([ROOT / "scripts" / "fetch-slurm"], text=True).strip())
    [plugins] = slurm.glob("usr/lib/*/slurm-wlm")
    with tempfile.TemporaryDirectory() as name, open(Path(name, "log"), "w") as log:
        Path(name, "slurm.conf").write_text(CONFIGURATION.format(folder=name, plugins=plugins))
        environment = {"SLURM_CONF": f"{name}/slurm.conf", "LD_LIBRARY_PATH": f"{plugins}:{plugins.parent}",
                       "PATH": f"{slurm}/usr/sbin:{slurm}/usr/bin:{os.environ['PATH']}:/usr/sbin"}
        with subprocess.Popen(["unshare", *NAMESPACES, "--fork", "--mount-proc", "--kill-child", "sh", "-ec", START],
                              cwd=name, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log) as daemons:
            try:
                wait_for(lambda: Path(name, "started").exists() or daemons.poll() is not None)
                started = Cluster(Path(f"/proc/{daemons.pid}/task/{daemons.pid}/children").read_text().strip(),
                                  environment)
                wait_for(lambda: started.run("sinfo", "-h", "-o", "%D %T", status=None).stdout == "2 idle\n", pause=0.2)
                yield started
            finally:
                print(Path(name, "log").read_text())
