"""Past each limit comes a refusal that names it, in little time and little memory."""

import pytest

from harness import BIN, output, refusal, report, run


def capped(*words, memory="400000000"):
    return run("prlimit", f"--as={memory}", "--cpu=10", BIN / "mpirun", *words, timeout=30)


@pytest.mark.parametrize("words, expected", [
    (["-n", 129], "more than 128 ranks, the limit for a node"),
    (["-n", 2_000_000_000], "is out of range"),
    (["--cores", 65], "give a number from 1 to 64"),
    (["--nodes", 257], "give a number from 1 to 256"),
    (["-f", "/dev/zero"], "1 MiB"),
    (["-H", ",".join(f"127.0.0.1:{2000 + node}" for node in range(257))], "256"),
    (["-x", "A=" + "a" * 100_000, "-x", "B=" + "b" * 100_000, "-x", "C=" + "c" * 100_000],
     "the limit is 256 KiB"),
], ids=lambda value: str(value)[:30])
def test_a_job_beyond_a_limit(words, expected):
    assert expected in refusal(capped(*words, "hostname"), 2)


def test_a_program_beyond_256_mib(tmp_path):
    """Its last segment is made to reach through a file that is mostly a hole."""
    (tmp_path / "tiny.c").write_text("int main(void) { return 0; }")
    output(run(BIN / "mpicc", tmp_path / "tiny.c", "-o", tmp_path / "huge"))
    with open(tmp_path / "huge", "r+b") as file:
        headers = file.read(4096)
        last = max(at for at in range(64, 64 + 56 * headers[56], 56) if headers[at:at + 4]
                   == b"\1\0\0\0")
        file.seek(last + 32)
        file.write((4 << 30).to_bytes(8, "little") * 2)
        file.truncate(5 << 30)
    assert "is larger than 256 MiB, the limit for a program" \
        in refusal(capped(tmp_path / "huge"), 126)


def test_a_message_beyond_16_gib(program):
    """The cap is the node's memory."""
    result = capped("-n", 1, "--memory", "64M", program("faults"), "send_17_gib",
                    memory="unlimited")
    assert "more than 16 GiB, the limit for a message" in report(result, 2)[0]
