"""Each mistake gets one line that names its cause and its cure."""

import pytest

from harness import BIN, ROOT, mpirun, output, refusal, report, run

EXAMPLE = ROOT / "examples/mandelbrot.c"


@pytest.mark.parametrize("words, status, expected", [
    ([], 2, "no program is named"),
    (["-n", 0, "hostname"], 2, "-n: 0 is out of range; give a number from 1 to"),
    (["-np", "two", "hostname"], 2, '-np: "two" is not a number'),
    (["-n", -1, "hostname"], 2, "-n: -1 is out of range"),
    (["-n"], 2, "-n takes a value"),
    (["--fast", "hostname"], 2, "unknown flag --fast; see mpirun --help"),
    (["--hostfiel", "x", "hostname"], 2, "unknown flag --hostfiel; did you mean --hostfile?"),
    (["-MAP_BY=node", "hostname"], 2, "unknown flag -MAP_BY; did you mean -map-by?"),
    (["--timestamp", "hostname"], 2, "did you mean --timestamp-output?"),
    (["-n4", "hostname"], 2, "unknown flag -n4; did you mean -n 4?"),
    (["-npersocket", 2, "hostname"], 2, "-npersocket is not supported: ranks can be counted only"),
    (["--cpu-set", 0, "hostname"], 2, "--cpu-set is not supported: "),
    (["--native=yes", "hostname"], 2, "--native takes no value"),
    (["hostname", ":"], 2, "no program is named"),
    (["-n", 129, "hostname"], 2, "more than 128 ranks, the limit for a node"),
    (["--cores", 65, "hostname"], 2, "give a number from 1 to 64"),
    (["--memory", "1M", "hostname"], 2, "1M is too little; give a size from 16 MiB"),
    (["--memory", "32M", "-n", 8, "hostname"], 1, "too little memory"),
    (["--cores", 1, "--cores-per-rank", 2, "hostname"], 1, "fewer than --cores-per-rank"),
    (["hostname", *["x" * 100_000] * 3], 2, "the limit is 256 KiB"),
    (["-wdir", "/no/such", "hostname"], 2, "/no/such is not a directory"),
    (["-f", "/no/such", "hostname"], 2, "cannot read /no/such: No such file"),
    (["-H", "127.0.0.1", "--cores", 2, "hostname"], 2, "leave them out with --hostfile"),
    (["-H", "127.0.0.1", "--native", "hostname", ":", "-H", "127.0.0.2", "hostname"], 2,
     "--native runs hostname on this host; give it no --hostfile or --host"),
    (["./absent"], 127, "./absent: no such program"),
    (["--native", "./absent"], 127, "./absent: no such program"),
    (["absent"], 127, "absent: no such program in the node's image, this directory or the PATH"),
    (["/tmp"], 126, "it is a directory"),
    (["--root", "/no/such", "hostname"], 2, "/no/such is not a directory"),
    (["--root", ROOT / "docs", "ls"], 127, "ls: no such program in the root"),
    ([EXAMPLE], 126, "is not executable"),
], ids=lambda value: str(value)[:40])
def test_mpirun_refuses(words, status, expected):
    assert expected in refusal(mpirun(*words), status)


@pytest.mark.parametrize("change, expected", [
    (lambda elf: elf[:5000], "is truncated; build or copy it again"),
    (lambda elf: b"", "is not an ELF program"),
    (lambda elf: elf[:18] + b"\xf3" + elf[19:], "for ELF machine 243, which no board runs"),
])
def test_a_file_that_is_no_program_for_the_node_is_refused(actor, tmp_path, change, expected):
    broken = tmp_path / "broken"
    broken.write_bytes(change(actor.read_bytes()))
    broken.chmod(0o755)
    assert expected in refusal(mpirun("-n", 1, broken), 126)


def test_control_characters_in_a_name_do_not_reach_the_terminal(actor, tmp_path):
    program = tmp_path / "a\033[2J\nb"
    assert "a?[2J?b: no such program" in refusal(mpirun(program), 127)
    program.symlink_to(actor)
    assert "a?[2J?b to node0" in report(mpirun("-v", "-n", 1, program, "echo"), 0)[0]


def test_without_qemu_the_cure_is_named():
    assert "apt install qemu-system-x86), or use --native" \
        in refusal(mpirun("-n", 1, "hostname", env={"PATH": "/no/such"}), 1)


@pytest.mark.parametrize("line, expected", [
    ("--native -memory 1G", "--memory has no effect with --native"),
    ("--native --accel tcg", "--accel has no effect with --native"),
    ("--native --share .", "--share has no effect with --native"),
    ("--native --key absent", "--key has no effect with --native"),
    ("--force", "--force has no effect without --hostfile or --host"),
    ("--native -bind-to user:1,0", "--bind-to user:1,0 has no effect; "),
    ("--native --mca rmaps seq", "--mca rmaps has no effect; use --map-by"),
    ("-N 2 -n 1 hostname : -ppn 3", "--ppn is for the whole job, so 3 replaces 2 for all programs"),
])
def test_a_flag_that_will_not_do_what_it_says_is_named(line, expected):
    assert expected in refusal(mpirun(*line.split(), "-n", 1, "hostname"), 0)


def test_flags_for_other_mpis_are_accepted_in_any_spelling():
    result = mpirun("--oversubscribe", "-allow-run-as-root", "--bind-to", "core", "-mca", "btl",
                    "^openib", "--np=2", "-tag-output", "-cores=1", "-launcher", "ssh",
                    "--prefix", "/opt", "--gmca", "rmaps_base_oversubscribe", 1, "--", "hostname")
    assert sorted(output(result).splitlines()) == ["[0] node0", "[1] node0"]


def test_a_program_is_looked_for_on_its_path(actor, three_nodes, tmp_path):
    assert output(three_nodes.mpirun("-n", 1, "-wd", tmp_path, "--path", f"/no/such:{actor.parent}",
                                     "actor", "echo", "found")) == "<found>\n"


@pytest.mark.parametrize("command", ["mpirun", "mpiexec", "mpicc", "mpicxx", "mpic++", "barempi",
                                     "barempi up", "barempi status"])
def test_every_command_has_help_and_a_version(command):
    name, *rest = command.split()
    assert "Usage: " in output(run(BIN / name, *rest, "--help"))
    assert " (BareMPI) 0." in output(run(BIN / name, *rest, "--version"))
