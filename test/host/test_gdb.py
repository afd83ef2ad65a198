"""mpirun --gdb and --core-dir, with the real gdb, on the second of two nodes."""

import functools
import os
import re
import shutil
import signal

import pytest

from harness import (BIN, ROOT, background, cluster, descendants, finish, mpirun, output,
                     read_until, refusal, report, run)

SOURCE = ROOT / "test/programs/debuggee.c"


def line(word):
    number, = [number for number, text in enumerate(SOURCE.read_text().splitlines(), 1)
               if text.endswith(f"// {word}")]
    return f"debuggee.c:{number}"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("debuggee")

    @functools.cache
    def for_board(board, linking):
        binary = folder / f"{board} {linking}"
        output(run(BIN / "mpicc", "--board", board, "-g", "-w", "-pthread", SOURCE, "-o", binary,
                   *(["-static"] if linking == "static" else [])))
        return binary

    return for_board


@pytest.fixture(scope="module", params=["pc", pytest.param("arm64", marks=pytest.mark.slow)])
def nodes(request, tmp_path_factory, private_home):
    with cluster(tmp_path_factory.mktemp("two"), "--board", request.param, "--nodes", 2,
                 "--cores", 2, "--memory", "256M") as both:
        both.board = request.param
        yield both


@pytest.fixture(params=["static", "dynamic"])
def debuggee(request, nodes, build):
    return build(nodes.board, request.param)


def debug(nodes, *words, script):
    return nodes.mpirun("--map-by", "node", "-n", 2, *words,
                        input=script.replace("; ", "\n") + "\n")


def values(result):
    return re.findall(r"\$\d+ = (.*)", result.stdout)


def is_free(nodes):
    return output(nodes.mpirun("-n", 2, "--map-by", "node", "hostname")).count("node") == 2


def test_breakpoints_steps_variables_and_calls(nodes, debuggee):
    """Rank 3 runs the same code on the same node, and does not stop."""
    result = debug(nodes, "-n", 4, "--gdb", 1, debuggee, "work", script=(
        "break scale; continue; print rank; print value; next; print result; step; bt; "
        "set var result = 40; stepi; finish; delete; print scale(2, 3); print greeting; "
        "break printf; continue; bt; delete; continue"))
    assert report(result, 0) == ["gdb has rank 1 on node1, which is at its start"]
    assert values(result) == ["1", "1.25", "2.5", "40.5", "6.5", '"hello from the constants"']
    assert re.search(rf"#1 .* in main .*{line('print')}", result.stdout, re.S)
    assert "exited normally" in result.stdout
    assert sorted(re.findall(r"rank \d has ([\d.]+)", result.stdout)) \
        == ["1.25", "4.25", "40.5", "5.5"]


def test_every_thread_stops_at_each_of_its_breakpoints(nodes, debuggee):
    result = debug(nodes, "--gdb", 1, debuggee, "threads", script=(
        "break scale; continue; thread apply all bt; print value; "
        + "continue; print value; " * 5 + "continue"))
    assert sorted(values(result)) == ["1"] * 3 + ["2"] * 3, result.stdout
    assert " sleeper (" in result.stdout and " main (" in result.stdout
    assert result.returncode == 0


def test_a_step_crosses_a_system_call_and_an_mpi_call(nodes, debuggee):
    result = debug(nodes, "--gdb", 1, debuggee, "work", script=(
        "break main; continue; next; next; print rank; break write; continue; delete; "
        "stepi 40; continue"))
    assert (values(result), result.returncode) == (["1"], 0), result.stdout
    assert "SIGTRAP" not in result.stdout


def test_ctrl_c_halts_the_rank_and_neither_deadlock_nor_timeout_follows(nodes, build):
    with background(BIN / "mpirun", "-f", nodes.hostfile, "--map-by", "node", "-n", 2, "--gdb", 1,
                    "--timeout", 4, build(nodes.board, "static"), "spin",
                    start_new_session=True) as job:
        job.stdin.write(b"continue\n")
        for _ in range(2):
            read_until(job.stdout, "running\n")
        os.killpg(job.pid, signal.SIGINT)
        read_until(job.stdout, "SIGINT")
        job.stdin.write(b"shell sleep 5\nset var go_on = 1\ncontinue\n")
        assert finish(job) == (0, "mpirun: gdb has rank 1 on node1, which is at its start\n")


@pytest.mark.parametrize("case, status, words", [
    ("fault", 139, "SIGSEGV"), ("abort", 134, "SIGABRT"), ("error", 6, "SIGABRT"),
    ("call", 139, "SIGSEGV")])
def test_gdb_crash_opens_on_the_rank_that_fails(nodes, build, case, status, words):
    result = debug(nodes, "--gdb", "crash", build(nodes.board, "dynamic"), case,
                   script="info program; frame function fail; print heap[7]")
    lines = report(result, status)
    assert lines[0] == "gdb has rank 1 on node1, which has failed" and "rank 1 on" in lines[1]
    assert values(result) == ["701"] and words in result.stdout


def test_gdb_crash_opens_on_a_deadlock_and_not_on_a_healthy_job(nodes, debuggee):
    result = debug(nodes, "--gdb", "crash", debuggee, "deadlock",
                   script="frame function main; print heap[7]")
    lines = report(result, 1)
    assert lines[0].startswith("deadlock") and lines[-1].endswith("which is in the deadlock")
    assert values(result) == ["700"] and line("receive") in result.stdout
    assert "gdb" not in output(debug(nodes, "--gdb", "crash", debuggee, "work", script=""))


def test_when_gdb_quits_detaches_or_is_killed_the_nodes_are_free(nodes, build):
    debuggee = build(nodes.board, "static")
    result = debug(nodes, "--gdb", 1, debuggee, "spin", script="break main; continue; quit")
    assert report(result, 1)[-1] == "gdb has ended the job" and is_free(nodes)
    result = debug(nodes, "--gdb", 1, debuggee, "work", script="break scale; continue; detach")
    assert result.returncode == 0 and "rank 1 has 3," in result.stdout
    with background(BIN / "mpirun", "-f", nodes.hostfile, "-n", 2, "--gdb", 1, debuggee,
                    "spin") as job:
        job.stdin.write(b"continue\n")
        for _ in range(2):
            read_until(job.stdout, "running\n")
        os.kill(descendants(job.pid)[0], signal.SIGKILL)
        assert "gdb has ended the job" in finish(job)[1]
    assert is_free(nodes)


def open_core(nodes, debuggee, core, *commands):
    root = "/usr/aarch64-linux-gnu" if nodes.board == "arm64" else "/"
    return run("gdb-multiarch", "-batch", "-iex", f"set sysroot {root}",
               "-iex", "set solib-search-path /", debuggee, core,
               *(word for each in commands for word in ("-ex", each)))


def test_a_core_file_has_the_threads_and_the_memory(nodes, debuggee, tmp_path):
    folder = tmp_path / "new/cores"
    lines = report(debug(nodes, "--core-dir", folder, debuggee, "fault", script=""), 139)
    assert line("fault") in lines[1] and lines[-1] == f"the core of rank 1 is in {folder}/core.1"
    assert os.listdir(folder) == ["core.1"]
    result = open_core(nodes, debuggee, folder / "core.1", "print heap[7]", "print rank",
                       "print how", "info threads")
    assert values(result)[:2] == ["701", "1"] and values(result)[2].endswith('"fault"')
    assert "SIGSEGV" in result.stdout and line("fault") in result.stdout
    assert len(re.findall(r"^[ *] \d +(?:LWP|Thread)", result.stdout, re.M)) == 2


def test_each_rank_that_overflows_its_stack_leaves_a_core(nodes, build, tmp_path):
    debuggee = build(nodes.board, "static")
    result = debug(nodes, "--core-dir", tmp_path, "--overcommit", debuggee, "overflow", "all",
                   script="")
    assert "stack overflow" in report(result, 139)[0]
    for rank in (0, 1):
        core = open_core(nodes, debuggee, tmp_path / f"core.{rank}", "print rank", "bt 3")
        assert values(core) == [str(rank)] and core.stdout.count("descend (") >= 3


def test_what_cannot_work_is_refused_before_the_job(build, tmp_path):
    debuggee = build("pc", "static")
    (tmp_path / "qemu-system-x86_64").symlink_to(shutil.which("qemu-system-x86_64"))
    (tmp_path / "file").touch()
    for flags, options, status, words in [
            (["--gdb", 2], {}, 2, "the job has no rank 2; its last is 1"),
            (["--gdb", "all"], {}, 2, "--gdb"),
            (["--gdb", 0, "--native"], {}, 2, "is for ranks on nodes"),
            (["--gdb", "crash"], {"env": os.environ | {"PATH": str(tmp_path)}}, 1, "install gdb"),
            (["--core-dir", tmp_path / "file/cores"], {}, 1, "Not a directory"),
            (["--core-dir", "/proc"], {}, 1, "/proc/core.0"),
            (["--flame", tmp_path / "no/flame"], {}, 1, "No such file")]:
        result = mpirun("-n", 2, *flags, debuggee, "work", **options)
        assert words in refusal(result, status) and not result.stdout
    assert "program of the node's image" in refusal(mpirun("--gdb", 0, "hostname"), 2)


@pytest.mark.slow
def test_samples_give_the_shares_of_functions(nodes, build, tmp_path):
    """A busy host slows the sampler, which then takes fewer samples. So the job runs for longer."""
    for seconds in (12, 60):
        result = nodes.mpirun("-n", 1, "--profile", "--flame", tmp_path / "flame",
                              build(nodes.board, "dynamic"), "shares", seconds)
        table = "\n".join(report(result, 0))
        if int(re.search(r"from (\d+) samples", table)[1]) >= 300:
            break
    stacks = dict(each.rsplit(" ", 1) for each in (tmp_path / "flame").read_text().splitlines())
    whole = sum(map(int, stacks.values()))
    for name, share in (("most", 60), ("some", 30), ("least", 10)):
        assert abs(float(re.search(rf"([\d.]+)% +{name}$", table, re.M)[1]) - share) < 5, table
        own = sum(int(time) for stack, time in stacks.items() if stack.startswith(f"main;{name}"))
        assert abs(100 * own / whole - share) < 5, stacks
