import re

import pytest

from debugger import Debugger
from harness import finish, mpirun, output, refusal, report, running_job


def test_a_rank_arrives_as_lz4_and_starts_as_a_slave_on_a_secondary_core(board):
    """The addresses are the core server's reading of its page tables, page by page."""
    kernel = board.program("kernel")
    result = board.mpirun("-v", "-n", 3, "--cores", 4, "--tag-output", kernel, "show_start")
    assert result.returncode == 0

    size, frame = re.search(r"(\d+) bytes as an LZ4 frame of (\d+)", result.stderr).groups()
    assert int(frame) < 0.7 * int(size) < 0.7 * kernel.stat().st_size

    blocks = re.findall(r"rank (\d) is on core (\d) of node0, with (\d+) KiB of channel pages "
                        r"contiguous at physical (\w+)", result.stderr)
    assert [(rank, core) for rank, core, _, _ in blocks] == [("0", "1"), ("1", "2"), ("2", "3")]
    spans = sorted((int(at, 16), int(at, 16) + int(kib) * 1024) for _, _, kib, at in blocks)
    assert all(end <= begin for (_, end), (begin, _) in zip(spans, spans[1:]))

    for rank in range(3):
        started = rf"^\[{rank}\] \S+ --slave (0x\w+) {rank} 3 show_start block \1 core {rank + 1}$"
        assert re.search(started, result.stdout, re.M), result.stdout


@pytest.mark.parametrize("case, ranks, cores", [
    ("bad_arguments_are_errors", 1, 1),
    ("vector_state_and_tls_follow_a_thread", 3, 1),
    ("a_busy_rank_never_enters_the_kernel", 2, 3),
    ("threads_on_two_cores_wake_each_other", 1, 2),
    ("a_large_page_splits_under_a_running_thread", 1, 2),
    ("many_frees_share_a_shootdown", 2, 3),
    ("growing_blocks_seldom_move", 1, 1),
    ("thousands_of_holes_lose_no_addresses", 1, 1),
    ("advice_that_cannot_be_followed_is_refused", 1, 1),
])
def test_kernel_calls(board, case, ranks, cores):
    output(board.mpirun("-n", ranks, "--cores", cores, board.program("kernel"), case))


@pytest.mark.parametrize("what",
                         ["neighbour", "unmapped", "moved", "hidden", "code", "data", "proxy",
                          "kernel", "device"])
def test_a_rank_cannot_touch_what_is_not_its_own(board, what):
    job = board.mpirun("-n", 2, "--cores", 2, board.program("kernel"), "trespass", what)
    line = report(job, 139)[0]
    assert "rank 1 on node0 crashed" in line and "bad address" in line


def test_a_forged_record_ends_the_job_and_not_the_proxy(board, tmp_path):
    with board.cluster(tmp_path, "--cores", 1, "--memory", "256M") as node:
        line = refusal(node.mpirun("-n", 1, board.program("kernel"), "forge_a_record"), 1)
        assert "rank 0 has overwritten its channel" in line
        assert output(node.mpirun("-n", 1, "hostname")) == "node0\n"
        assert 200 << 20 < node.status()[0]["total_memory"] < 256 << 20


@pytest.mark.slow
def test_memory_beyond_4_gib_is_used(program):
    """Of 3 GiB, QEMU's q35 has 2 below that address."""
    output(mpirun("-n", 1, "--memory", "3G", program("kernel"), "every_page_is_its_own", 2100))


def test_a_trap_of_the_x87_is_sigfpe(program, platform):
    result = mpirun("-n", 1, *platform, program("faults"), "crash", "long_double")
    assert "division by zero" in report(result, 136)[0]


def test_a_trap_of_the_vector_unit_is_sigfpe_on_linux(program):
    result = mpirun("-n", 1, "--native", program("faults"), "crash", "double")
    assert "division by zero" in report(result, 136)[0]


@pytest.mark.parametrize("board", ["pc"], indirect=True)
def test_a_trap_of_the_vector_unit_would_be_sigfpe_on_a_node(board, tmp_path):
    """QEMU never raises #XM, so the debugger turns a #UD into one. A processor does the reverse
    unless the kernel has set CR4.OSXMMEXCPT."""
    invalid_opcode, simd_error, osxmmexcpt = 6, 19, 1 << 10
    debugger = Debugger(board, tmp_path)
    with running_job("-n", 1, "--cores", 2, board.program("faults"), "crash_after_input",
                     "instruction", env=debugger.env) as job:
        registers = re.findall(r"CR4=(\w+)", debugger.monitor("info registers -a"))
        assert [int(cr4, 16) & osxmmexcpt for cr4 in registers] == [osxmmexcpt] * 2
        debugger.replace_exception(invalid_opcode, simd_error, lambda: job.stdin.write(b"\n"))
        status, errors = finish(job)
    assert status == 136 and "division by zero" in errors


@pytest.mark.parametrize("cores", [1, 2, 4])
def test_mpiprime_counts_the_primes_up_to_ten_million(board, tmp_path, cores):
    with board.cluster(tmp_path, "--cores", cores) as node:
        result = node.mpirun("-n", 4, "mpiprime", 10_000_000)
    assert output(result) == "664579 primes up to 10000000\n"
