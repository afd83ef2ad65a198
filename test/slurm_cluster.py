"""A real slurmctld and two slurmd, each on a host of its own in namespaces that the test makes."""

import contextlib
import os

from harness import background, eventually, output, read_until, run

CONFIGURATION = """
ClusterName=test
SlurmctldHost=head(10.9.7.1)
SlurmUser=root
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmdPidFile=/run/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=400
NodeName=east NodeAddr=10.9.7.2 CPUs=2 RealMemory=2000
NodeName=west NodeAddr=10.9.7.3 CPUs=2 RealMemory=2000
PartitionName=all Nodes=east,west Default=YES State=UP
"""

SETUP = """
set -e
mount -t tmpfs none /run
mkdir /run/munge
printf '127.0.0.1 localhost\\n10.9.7.1 head\\n10.9.7.2 east\\n10.9.7.3 west\\n' >hosts
mount --bind hosts /etc/hosts
hostname head
ip link set lo up
ip link add name switch up type bridge
ip address add 10.9.7.1/24 dev switch
mungekey --keyfile=/run/munge/key
munged --force --key-file=/run/munge/key --seed-file=/run/munge/seed --log-file=/run/munge/log
slurmctld
for node in east:2 west:3; do
    name=${node%:*}
    ip netns add $name
    ip link add name $name up master switch type veth peer name eth0 netns $name
    ip -n $name address add 10.9.7.${node#*:}/24 dev eth0
    ip -n $name link set eth0 up
    ip -n $name link set lo up
    nsenter --net=/run/netns/$name unshare --uts sh -c "hostname $name && slurmd -N $name"
done
echo ready
read line
"""


class Slurm:
    def __init__(self, holder, folder):
        self.folder, inside = folder, f"/proc/{holder.pid}/ns"
        self.enter = ["nsenter", f"--net={inside}/net", f"--mount={inside}/mnt",
                      f"--uts={inside}/uts", f"--pid={inside}/pid_for_children",
                      "env", "-C", folder, f"SLURM_CONF={folder}/slurm.conf"]

    def run(self, *command):
        return output(run(*self.enter, *command))

    def processes(self):
        return set(self.run("sh", "-c", "cat /proc/[0-9]*/comm 2>/dev/null; true").split())


@contextlib.contextmanager
def slurm_cluster(folder):
    """Every process of it ends with the namespace's first."""
    (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder))
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # The other needs systemd.
    env = os.environ | {"SLURM_CONF": str(folder / "slurm.conf")}
    with background("unshare", "--net", "--mount", "--uts", "--pid", "--mount-proc", "--kill-child",
                    "bash", "-c", SETUP, cwd=folder, env=env, stderr=None) as holder:
        read_until(holder.stdout, "ready\n")
        slurm = Slurm(holder, folder)
        eventually(lambda: slurm.run("sinfo", "-h", "-o", "%T %D") == "idle 2\n", 60)
        yield slurm
