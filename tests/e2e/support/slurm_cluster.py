"""A Slurm cluster of one node that nothing else can reach, and that ends with its command."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from driver import HANG_SECONDS

SETTINGS = """ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8192
PartitionName=main Nodes=localhost Default=YES State=UP
"""

# getaddrinfo answers nothing on a host whose only address is 127.0.0.1.
START = """set -e
home=$1; shift
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo
munged --foreground --socket "$home/munge.socket" --key-file "$home/munge.key" \
  --pid-file "$home/munged.pid" --seed-file "$home/munged.seed" >"$home/munged.log" 2>&1 &
munged=$!
until [ -S "$home/munge.socket" ]; do kill -0 $munged; sleep 0.1; done
slurmctld -D >"$home/slurmctld.log" 2>&1 &
controller=$!
slurmd -D >"$home/slurmd.log" 2>&1 &
node=$!
until [ "$(sinfo --noheader --format %t 2>/dev/null)" = idle ]; do
  kill -0 $controller; kill -0 $node; sleep 0.2
done
"$@"
"""

NAMESPACES = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]


def run_in_cluster(command, folder):
    # Not under pytest's folder: munged wants every folder above its socket to be open to all.
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        home = Path(name)
        home.chmod(0o755)
        (home / "munge.key").touch(0o600)
        (home / "munge.key").write_bytes(os.urandom(128))
        (home / "slurm.conf").write_text(SETTINGS.format(home=home))
        env = os.environ | {
            "SLURM_CONF": str(home / "slurm.conf"),
            "PATH": os.environ["PATH"] + ":/usr/sbin",
        }
        version = subprocess.check_output(["slurmd", "-V"], env=env, text=True)
        if int(re.search(r"\d+", version)[0]) >= 24:  # these would ask systemd for a cgroup
            (home / "cgroup.conf").write_text("CgroupPlugin=disabled\n")
        try:
            return subprocess.run(
                [*NAMESPACES, "sh", "-c", START, "sh", home, *command],
                cwd=folder,
                env=env,
                capture_output=True,
                text=True,
                timeout=HANG_SECONDS,
                check=False,
            )
        finally:
            for log in home.glob("*.log"):
                print(log.name, log.read_text(), sep="\n")
