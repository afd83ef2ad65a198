"""What one rank does costs the servers no calls for each of the others."""

import re
import statistics
from pathlib import Path

from harness import descendants, finish, mpirun, output, read_until, running_job

RANKS = 120


def test_the_end_of_a_rank_on_a_node(program):
    costs = output(mpirun("-n", RANKS, "--cores", 2, "--stack", "256K", program("kernel"),
                          "count_the_cost_of_endings"))
    assert statistics.median(map(int, costs.split())) < RANKS


def test_a_line_of_output_with_native(actor):
    lines = 50
    with running_job("--native", "-n", RANKS, actor, "echo_lines") as job:
        proxy = descendants(job.pid)[0]

        def reads():
            return int(re.search(r"syscr: (\d+)", Path(f"/proc/{proxy}/io").read_text())[1])

        assert Path(f"/proc/{proxy}/comm").read_text() == "mpiproxy\n"
        before = reads()
        for _ in range(lines):
            job.stdin.write(b"line\n")
            read_until(job.stdout, "line\n")
        assert reads() - before < lines * RANKS / 4
        assert finish(job) == (0, "")
