"""How a job ends: its status, its message, and that nothing is left behind."""

import os
import shutil
import signal

import pytest

from harness import (BIN, PATIENCE_S, background, descendants, eventually, finish, is_alive, mpirun,
                     output, refusal, report, run, running_job)


@pytest.mark.parametrize("how, status, words", [
    (["address"], 139, "bad address"),
    (["instruction"], 132, "illegal instruction"),
    (["division"], 136, "division by zero"),
    (["assert"], 134, "called abort"),
    (["exception"], 134, "called abort"),
    (["abort", 3], 3, "called MPI_Abort with code 3"),
    (["abort", 0], 1, "called MPI_Abort with code 0"),
    (["abort", 256], 1, "called MPI_Abort with code 256"),
    (["exit", 0], 1, "returned 0 without calling MPI_Finalize"),
    (["exit", 9], 9, "returned 9 without calling MPI_Finalize"),
    (["rank"], 6, "MPI_Send: rank 42 is not among the communicator's 3 ranks"),
], ids=str)
def test_one_ranks_failure_ends_the_job_and_is_named(actor, platform, how, status, words):
    result = mpirun("-n", 3, *platform, actor, "fail", *how)
    assert (result.returncode, result.stdout) == (status, "last words\n")
    verdict = next(line for line in result.stderr.splitlines() if line.startswith("mpirun: "))
    assert verdict.startswith("mpirun: rank 2 on ") and words in verdict


def test_a_stack_overflow_is_called_that(actor):
    assert "stack overflow; give it more with --stack" \
        in report(mpirun("-n", 2, actor, "fail", "stack"), 139)[0]


@pytest.mark.parametrize("code, status", [(4, 4), (256, 1), (-1, 255)])
def test_a_status_after_finalize_lets_the_others_finish(actor, platform, code, status):
    result = mpirun("-n", 2, *platform, actor, "return_early", code)
    assert "rank 0 on " in refusal(result, status)
    assert result.stdout == "still here\n"


def test_timeout_ends_the_job_with_124(actor, platform):
    result = mpirun("-n", 2, *platform, "--timeout", 0.7, actor, "hang")
    assert "0.7 s of its --timeout" in report(result, 124)[0]


@pytest.mark.parametrize("flags, source", [
    ((), "0.4 s of its MPIEXEC_TIMEOUT"), (("-timeout", 0.7), "0.7 s of its --timeout")])
def test_mpiexec_timeout_is_the_default_of_the_flag(actor, platform, flags, source):
    result = mpirun("-n", 2, *platform, *flags, actor, "hang",
                    env=os.environ | {"MPIEXEC_TIMEOUT": "0.4"})
    assert source in report(result, 124)[0]


def test_output_that_nobody_reads_is_dropped_at_the_timeout():
    with background(BIN / "mpirun", "-n", 1, "--native", "seq", 30_000,
                    env=os.environ | {"MPIEXEC_TIMEOUT": "1"}) as job:
        assert job.wait(PATIENCE_S) == 124
        assert b"which was not read within the MPIEXEC_TIMEOUT" in job.stderr.read()


@pytest.mark.parametrize("value, flags", [
    ("", ()), ("0", ()), ("-1", ()), ("0.01", ("--timeout", 0))])
def test_mpiexec_timeout_can_be_turned_off(value, flags):
    result = mpirun("-n", 1, "--native", *flags, "sh", "-c", "sleep 0.2; echo done",
                    env=os.environ | {"MPIEXEC_TIMEOUT": value})
    assert output(result) == "done\n"


def test_a_bad_mpiexec_timeout_is_refused(actor):
    result = mpirun("--native", actor, "hang", env=os.environ | {"MPIEXEC_TIMEOUT": "soon"})
    assert 'MPIEXEC_TIMEOUT: "soon" is not a number of seconds' in refusal(result, 2)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_nothing_outlives_mpirun(actor, platform, ending):
    def undo_nohup():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    with running_job("-n", 2, *platform, actor, "hang", preexec_fn=undo_nohup) as job:
        started = descendants(job.pid)
        job.send_signal(ending)
        status, _ = finish(job)
    assert started and status == (-9 if ending == signal.SIGKILL else 128 + ending)
    eventually(lambda: not any(map(is_alive, started)))


def test_the_next_mpirun_removes_the_folder_of_one_that_was_killed(actor, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (tmp_path / "barempi-master").mkdir(0o700)
    with running_job("-n", 1, "--trace", tmp_path / "trace", actor,
                     "hang_with_a_file_in_tmp") as job:
        output(mpirun("--native", "hostname"))
        assert len(list(tmp_path.rglob("left"))) == 1, "its job still runs"
        job.kill()
        job.wait()
    output(mpirun("--native", "hostname"))
    assert os.listdir(tmp_path) == ["barempi-master"]


@pytest.fixture
def qemu_says(tmp_path, monkeypatch):
    """Has QEMU write a line to its standard error first, and then start with the given flags."""
    real = shutil.which("qemu-system-x86_64")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    def prepare(line, flags=""):
        shim = tmp_path / "qemu-system-x86_64"
        shim.write_text(f'#!/bin/sh\necho "{line}" >&2\nexec {real} "$@" {flags}\n')
        shim.chmod(0o755)

    return prepare


def test_an_error_that_only_pauses_qemu_ends_the_job_and_is_shown(qemu_says):
    qemu_says("KVM internal error. Suberror: 1", "-S")
    expected = "node0 has stopped: KVM internal error. Suberror: 1; --accel tcg does without KVM"
    assert report(mpirun("hostname"), 1) == [expected]
    result = run(BIN / "barempi", "up", "--hostfile", "/dev/null")
    assert result.returncode == 1 and result.stderr.endswith(f"barempi: {expected}\n")


def test_other_complaints_of_qemu_are_shown_but_not_its_warnings(qemu_says):
    qemu_says("qemu-system-x86_64: cannot do that")
    assert report(mpirun("hostname"), 0) == ["on node0, qemu-system-x86_64: cannot do that"]
    qemu_says("qemu-system-x86_64: warning: this may be an error")
    output(mpirun("hostname"))


def test_a_private_node_that_dies_is_named(actor, platform):
    with running_job("-n", 2, *platform, actor, "hang") as job:
        os.kill(descendants(job.pid)[0], signal.SIGKILL)
        status, errors = finish(job)
    assert status == 1 and "has stopped: its process was killed by SIGKILL" in errors
