"""What MPI-IO leaves on the host, and how it gets there."""

import array
import re
import resource
import signal
from pathlib import Path

from harness import BIN, background, finish, mpirun, read_until

WORDS = ("--cores", 2, "-n", 3)
CASE = "write_interleaved_and_crash"


def test_small_pieces_arrive_in_few_writes_and_outlive_a_crash(program, tmp_path):
    with background(BIN / "mpirun", *WORDS, program("parallel_io"), CASE, cwd=tmp_path) as job:
        read_until(job.stdout, "written\n" * 3)
        writes, = re.findall(r"syscw: (\d+)", Path(f"/proc/{job.pid}/io").read_text())
        assert finish(job)[0] == 134
    assert int(writes) < 200  # For 150,000 pieces.
    numbers = array.array("i", (tmp_path / "data").read_bytes())
    assert numbers.tolist() == [0, 0] + [0, 1, 2] * 50_000


def test_every_rank_hears_that_the_file_cannot_grow(program, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2 ** 30, 2 ** 30))

    result = mpirun(*WORDS, program("parallel_io"), CASE, 2 ** 30, cwd=tmp_path,
                    preexec_fn=limit_files)
    assert result.stdout == "no space\n" * 3
