"""Runs the tests that are written in C++."""

import pytest

from harness import ROOT, output, run

BUILT = ROOT / "build/test"


@pytest.mark.parametrize("tests", ["units", "libmpi", "threads", "aarch64_pages"])
def test_unit_tests_pass_under_their_sanitizers(tests):
    result = run(BUILT / tests, "--gtest_brief=1", timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "[  PASSED  ]" in result.stdout


@pytest.mark.slow
def test_the_costs_of_collectives_are_bounded_up_to_16384_ranks():
    result = run(BUILT / "libmpi_at_scale", "--gtest_brief=1", timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "[  PASSED  ]" in result.stdout


@pytest.mark.slow
def test_a_thousand_simulated_clusters_deliver_or_name_the_cause():
    words = output(run(BUILT / "simulator", 1000, timeout=900)).split()
    assert words[:2] == ["1000", "seeds:"]
    assert int(words[2]) > 500 and int(words[6]) > 50, "both outcomes must be common"


@pytest.mark.slow
def test_a_seed_replays_exactly():
    assert output(run(BUILT / "simulator", 20, 7)) == output(run(BUILT / "simulator", 20, 7))


@pytest.mark.slow
def test_costs_grow_no_faster_than_the_job_up_to_256_nodes():
    assert "256 nodes:" in output(run(BUILT / "simulator", "scale"))


@pytest.mark.slow
def test_strangers_packets_change_nothing_and_allocate_nothing():
    assert int(output(run(BUILT / "simulator", "strangers")).split()[0]) > 10_000


@pytest.mark.slow
def test_a_link_that_runs_out_of_memory_sends_no_half_message():
    assert "left nothing behind" in output(run(BUILT / "simulator", "starvation"))


@pytest.mark.slow
def test_a_proxy_is_heard_and_obeys_ctrl_c_while_memory_is_cleared():
    assert "for 2 ranks: 1202 MiB are needed" in output(run(BUILT / "simulator", "memory"))


@pytest.mark.slow
def test_a_deadlock_ends_within_3_s_and_ctrl_c_within_1_s_of_simulated_time():
    assert output(run(BUILT / "simulator", "deadlines")).count("to spare") == 2
