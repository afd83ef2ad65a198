"""Arguments, input and output, between mpirun and its ranks."""

import collections
import random
import subprocess
import time

import pytest

from harness import BIN, background, finish, mpirun, output, read_until, refusal


def test_arguments_arrive_intact(actor, platform):
    words = ["two words", "", "größe 日本", "--slave", "-n", "a'b\"c\\", "x" * 100_000]
    assert output(mpirun("-n", 1, *platform, actor, "echo", *words)) \
        == "".join(f"<{word}>\n" for word in words)


@pytest.mark.parametrize("size", [0, 3_000_000])
def test_input_reaches_rank_0_alone_and_any_bytes_come_back(actor, platform, size):
    data = random.Random(1).randbytes(size)
    assert output(mpirun("-n", 3, *platform, actor, "copy_input", input=data, text=False)) == data


def test_a_job_that_reads_nothing_leaves_the_input_alone(tmp_path):
    (tmp_path / "input").write_text("for the next command")
    with open(tmp_path / "input") as shared:
        output(mpirun("-n", 1, "hostname", stdin=shared))
        assert shared.read() == "for the next command"


def test_a_prompt_shows_before_its_answer(actor, platform):
    with background(BIN / "mpirun", "-n", 2, *platform, actor, "prompt") as job:
        assert read_until(job.stdout, "? ") == "name? "
        job.stdin.write(b"Ada\n")
        assert read_until(job.stdout, "\n") == "hello, Ada\n"
        assert finish(job) == (0, "")


@pytest.mark.parametrize("joined", [False, True])
def test_lines_written_in_pieces_never_mix(actor, platform, joined):
    result = mpirun("-n", 4, *platform, "-l", actor, "lines_in_pieces", 100,
                    stderr=subprocess.STDOUT if joined else subprocess.PIPE)
    assert result.returncode == 0
    for text in [result.stdout] if joined else [result.stdout, result.stderr]:
        assert collections.Counter(text.splitlines()) \
            == {f"[{r}] {r} {r} {r} {r}": 100 if joined else 50 for r in range(4)}


@pytest.mark.slow
def test_a_reader_who_pauses_loses_neither_output_nor_the_node(actor, three_nodes):
    command = (BIN / "mpirun", "-f", three_nodes.hostfile, "--link-timeout", 2, "-n", 2)
    with background(*command, actor, "flood", 2) as job:
        time.sleep(4)
        shown, errors = job.communicate()
    assert (job.returncode, errors) == (0, b"")
    assert shown == (b"x" * 1023 + b"\n") * 4096


def test_a_reader_who_leaves_ends_the_job_quietly(actor, platform):
    with background(BIN / "mpirun", "-n", 2, *platform, actor, "flood") as job:
        read_until(job.stdout, "\n")
        job.stdout.close()
        assert (job.wait(60), job.stderr.read()) == (141, b"")


@pytest.mark.slow
@pytest.mark.parametrize("case", [["flood"], ["flood", 1]], ids=["running", "ended"])
def test_timeout_ends_a_job_whose_output_nobody_reads(actor, platform, case):
    with background(BIN / "mpirun", "-n", 1, *platform, "--timeout", 3, actor, *case) as job:
        assert job.wait(60) == 124
        assert "--timeout" in job.stderr.read().decode()


@pytest.mark.slow
def test_timeout_ends_a_job_whose_errors_nobody_reads_either(actor):
    with background(BIN / "mpirun", "-n", 1, "--native", "--timeout", 1, actor, "flood",
                    stderr=subprocess.STDOUT) as job:
        assert job.wait(60) == 124


def test_output_that_cannot_be_written_fails_the_job():
    with open("/dev/full", "w") as full:
        line = refusal(mpirun("-n", 1, "hostname", stdout=full), 1)
    assert line == "mpirun: cannot write the job's output: No space left on device"
