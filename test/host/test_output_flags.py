"""The flags that choose who reads the input, and that mark or redirect the output."""

import re
import subprocess
import time

import pytest

from harness import OPEN_MPI, mpirun, output, refusal, run_peer

SCRIPT = ("sh", "-c", "echo out; echo error >&2")


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_text()
            for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("reader, expected", [(2, "[2] text\n"), ("none", "")])
def test_any_rank_or_none_can_have_the_input(actor, platform, reader, expected):
    result = mpirun("--nodes", 2, "-n", 3, *platform, "--stdin", reader, "-prepend-rank", actor,
                    "echo_lines", input="text\n")
    assert output(result).replace("[0] running\n", "") == expected


def test_the_input_reaches_the_second_raspberry_pi(program, two_pis):
    result = two_pis.mpirun("--stdin", 3, "-l", program("actor", "rpi3"), "echo_lines",
                            input="text\n")
    assert sorted(output(result).splitlines()) == ["[0] running", "[3] text"]


@pytest.mark.parametrize("flags, status, expected", [
    ("--stdin 2", 2, "--stdin: the job has no rank 2; its last is 1"),
    ("--stdin all", 2, "--stdin: only one rank can read it"),
    ("-outfile-pattern out.%t", 2, "%t stands for nothing here; there are %r, %g, %p, %h and %%"),
    ("-prepend-pattern 5%", 2, "% stands for nothing here"),
    ("--output-filename out:copy", 2, '"copy" after the colon is neither nocopy nor nojobid'),
    ("-outfile-pattern /dev/null/out", 1, "output to /dev/null/out: Not a directory"),
    ("-outfile-pattern /dev/full", 1, "output to /dev/full: No space left on device"),
], ids=str)
def test_what_cannot_be_done_is_named(three_nodes, flags, status, expected):
    assert expected in refusal(three_nodes.mpirun("-n", 2, *flags.split(), "hostname"), status)


def test_lines_start_with_the_time_or_a_pattern(three_nodes):
    before = int(time.time())
    lines = output(three_nodes.mpirun("--timestamp-output", "-prepend-pattern", "%r%%%h.%p %t: ",
                                      "hostname")).splitlines()
    stamps, rests = zip(*(line.split("<stdout>:") for line in lines))
    assert all(before <= time.mktime(time.strptime(stamp)) <= time.time() for stamp in stamps)
    assert sorted(re.sub(r" \d+: ", " ", rest) for rest in rests) \
        == [f"{rank}%node{rank}.{rank} node{rank}" for rank in range(3)]


def test_each_rank_on_a_node_gets_its_files(board, standing_node, tmp_path):
    (tmp_path / "out.1").write_text("from the last job, and longer than this one's\n")
    result = standing_node.mpirun("-n", 2, "-outfile-pattern", "out.%r", "--output-filename", "all",
                                  board.program("actor"), "lines_in_pieces", 2, cwd=tmp_path)
    lines = ["0 0 0 0\n", "1 1 1 1\n"]
    assert (result.returncode, result.stdout) == (0, "")
    assert sorted(result.stderr.splitlines(True)) == lines
    assert files_in(tmp_path) == {name.format(rank): lines[rank] for rank in range(2) for name in (
        "out.{}", "all/1/rank.{}/stdout", "all/1/rank.{}/stderr")}


def test_ranks_that_share_a_file_never_mix_their_lines(actor, platform, tmp_path):
    output(mpirun("-n", 4, *platform, "--merge-stderr-to-stdout", "-outfile-pattern",
                  tmp_path / "log", actor, "lines_in_pieces", 100))
    assert sorted((tmp_path / "log").read_text().splitlines()) \
        == [f"{rank} {rank} {rank} {rank}" for rank in range(4) for _ in range(100)]


def test_a_spawned_world_has_files_of_its_own(actor, three_nodes, tmp_path):
    output(three_nodes.mpirun("-n", 1, "-x", "A=1", "--output-filename", f"{tmp_path}:nocopy",
                              actor, "variable", "A", actor))
    assert files_in(tmp_path) == {f"{job}/rank.0/{name}": text for job in (1, 2)
                                  for name, text in (("stdout", "1\n"), ("stderr", ""))}


def outcome(folder, launch, *words):
    """Both streams go to one pipe, which must not make mpirun confuse them."""
    folder.mkdir()
    shown = launch(*words, *SCRIPT, cwd=folder, stderr=subprocess.STDOUT)
    return sorted(output(shown).split()), files_in(folder)


@pytest.mark.parametrize("flags", [
    "-n 2 -outfile-pattern out.%r.%g.%p -errfile-pattern %h.%r",
    "-n 2 -prepend-rank -errfile-pattern errors.%r"])
def test_files_and_output_are_mpichs(tmp_path, flags):
    assert outcome(tmp_path / "ours", mpirun, "--native", *flags.split()) \
        == outcome(tmp_path / "theirs", run_peer, "mpiexec.mpich", *flags.split())


@pytest.mark.parametrize("ranks, name, shown, folder", [
    (2, "logs", ["error", "error", "out", "out"], "logs/1/rank.{}"),
    (10, "logs/new:nocopy,nojobid", [], "logs/new/rank.{:02}")])
def test_files_and_output_are_those_of_open_mpi_4(tmp_path, ranks, name, shown, folder):
    """Open MPI 5 gives the flag another meaning."""
    flags = ("-n", ranks, "--output-filename", name)
    expected = shown, {f"{folder.format(rank)}/{file}": text for rank in range(ranks)
                       for file, text in (("stdout", "out\n"), ("stderr", "error\n"))}
    assert outcome(tmp_path / "ours", mpirun, "--native", *flags) == expected
    if " 4." in run_peer(*OPEN_MPI, "--version").stdout:
        assert outcome(tmp_path / "theirs", run_peer, *OPEN_MPI, *flags) == expected


def test_quiet_leaves_out_notices_but_no_failure():
    assert refusal(mpirun("-q", "--native", "--memory", "1G", "-n", 1, "false"), 1) \
        == "mpirun: rank 0 on this host returned 1"
