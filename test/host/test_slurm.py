"""mpirun inside an allocation: with a stand-in for srun, and with ./run slurm under real Slurm."""

import os
import re
from pathlib import Path

import pytest

from harness import (BIN, background, descendants, eventually, finish, is_alive, output, read_until,
                     refusal, run)
from network_namespace import namespace
from slurm_cluster import slurm_cluster

# Runs both tasks here, gives each the input, and labels their lines.
SRUN = """#!/bin/bash
while [[ $1 = --* ]]; do shift; done
export SLURM_LAUNCH_NODE_IPADDR=127.0.0.1 SLURM_CPUS_ON_NODE=1 SLURM_MEM_PER_CPU=300
task() { SLURMD_NODENAME=$2 "${@:3}" 2>&1 | sed -u "s/^/$1: /"; }
exec 3>&1
tee >(task 1 west "$@" >&3) | task 0 east "$@"
"""


@pytest.fixture
def mpirun(tmp_path, monkeypatch):
    """Its command, in an allocation and on a network of its own."""
    (tmp_path / "srun").write_text(SRUN)
    (tmp_path / "srun").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    monkeypatch.setenv("SLURM_TASKS_PER_NODE", "2,1")
    with namespace() as net:
        net.ip("link set lo up")
        yield [*net.enter, BIN / "mpirun"]


def test_each_machine_gets_a_node_with_its_tasks(mpirun, actor, monkeypatch):
    assert sorted(output(run(*mpirun, "-l", "hostname")).splitlines()) == [
        "[0] east", "[1] east", "[2] west"]
    monkeypatch.setenv("SLURM_TASKS_PER_NODE", "2(x2)")
    output(run(*mpirun, actor, "all_to_all"))
    output(run(*mpirun, "--native", actor, "all_to_all"))
    assert output(run(*mpirun, "--nodes", 1, "-n", 1, "hostname")) == "node0\n"


def test_a_node_that_stops_fails_the_job_by_name(mpirun, actor):
    with background(*mpirun, actor, "hang") as job:
        read_until(job.stdout, "running\n")
        started = descendants(job.pid)
        os.kill(next(pid for pid in started
                     if b"\0west," in Path(f"/proc/{pid}/cmdline").read_bytes()), 9)
        status, errors = finish(job)
    assert status == 1 and "west has stopped: its process was killed by SIGKILL" in errors
    eventually(lambda: not any(map(is_alive, started)))


def test_what_keeps_srun_from_starting_is_told(mpirun, tmp_path, monkeypatch):
    (tmp_path / "srun").write_text("#!/bin/sh\necho 'srun: error: Job has expired' >&2\n")
    assert "Job has expired" in refusal(run(*mpirun, "hostname"), 1)
    for counts, words in (("2(x300)", "more than 256 nodes"), ("2,x", "SLURM_TASKS_PER_NODE")):
        monkeypatch.setenv("SLURM_TASKS_PER_NODE", counts)
        assert words in refusal(run(*mpirun, "hostname"), 2)


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    with slurm_cluster(tmp_path_factory.mktemp("slurm")) as cluster:
        yield cluster


@pytest.mark.slurm
def test_a_batch_job_spans_both_machines(slurm, actor):
    slurm.run("sbatch", "--wait", "-N", 2, "-n", 4, "-o", "out", "--wrap",
              f"{BIN}/mpirun -l hostname | sort && {BIN}/mpirun {actor} all_to_all && "
              f"{BIN}/mpirun --native {actor} all_to_all && {BIN}/mpirun mpiprime 1000")
    assert (slurm.folder / "out").read_text() == (
        "[0] east\n[1] east\n[2] west\n[3] west\n168 primes up to 1000\n")


@pytest.mark.slurm
def test_the_allocation_sizes_the_nodes_and_scancel_leaves_nothing(slurm, actor):
    ours = {"mpirun", "srun", "barempi", "qemu-system-x86"}
    job = slurm.run("sbatch", "--parsable", "-N", 2, "-n", 2, "-c", 2, "--mem", 1024, "-o", "hang",
                    "--wrap", f"{BIN}/mpirun {actor} hang").strip()
    out = slurm.folder / "hang"
    eventually(lambda: out.exists() and "running" in out.read_text(), 60)
    assert ours <= slurm.processes()
    commands = slurm.run("sh", "-c", "cat /proc/[0-9]*/cmdline 2>/dev/null; true")
    assert re.findall(r"-smp\0(\d+)\0-m\0(\w+)", commands) == [("2", "768M")] * 2
    slurm.run("scancel", job)
    eventually(lambda: not slurm.run("squeue", "-h") and not ours & slurm.processes(), 60)


@pytest.mark.slurm
@pytest.mark.parametrize("flag", ["", "--native"])
@pytest.mark.parametrize("name, number", [("TERM", 15), ("INT", 2)])
def test_a_program_checkpoints_on_the_signals_of_scancel(slurm, program, flag, name, number):
    out = slurm.folder / f"signals{flag}{name}"
    line = f"{BIN}/mpirun {flag} --grace 100 {program('signals')} checkpoints 10 {number}"
    job = slurm.run("sbatch", "--parsable", "-N", 2, "-n", 4, "-o", out, "--wrap", line).strip()
    eventually(lambda: out.exists() and "running" in out.read_text(), 60)
    slurm.run("scancel", "--signal=USR1", job)
    eventually(lambda: "checkpoint" in out.read_text(), 60)
    slurm.run("scancel", f"--signal={name}", job)
    eventually(lambda: not slurm.run("squeue", "-h"), 60)
    assert re.findall(r"^checkpoint.*|ended the job.*", out.read_text(), re.M) == [
        "checkpoint after 4 of signal 10", f"checkpoint after 4 of signal {number}",
        f"ended the job on SIG{name}"]
