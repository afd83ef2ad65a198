"""mpirun --profile and --trace, on programs whose calls are known."""

import json
import re
import signal

import pytest

from harness import finish, mpirun, refusal, report, running_job


def events_by_rank(path):
    events = json.loads(path.read_text())["traceEvents"]
    names = {event["pid"]: event["args"]["name"] for event in events
             if event["name"] == "process_name"}
    slices = sorted((event for event in events if event["ph"] == "X"), key=lambda e: e["ts"])
    return {name: [event for event in slices if event["pid"] == pid] for pid, name in names.items()}


def calls_in(events):
    return [event["name"] for event in events if event["name"].startswith("MPI_")]


def arrows_in(ranks):
    ends = {side: {event["bind_id"]: (rank, event) for rank, events in ranks.items()
                   for event in events if event.get(side)} for side in ("flow_out", "flow_in")}
    assert ends["flow_out"].keys() == ends["flow_in"].keys()
    return [(*start, *ends["flow_in"][key]) for key, start in ends["flow_out"].items()]


@pytest.mark.parametrize("flags", [["--native"], ["--cores", 2], ["--nodes", 2]])
def test_a_trace_has_each_call_and_an_arrow_for_each_message(program, tmp_path, flags):
    result = mpirun(*flags, "-n", 3, "--trace", tmp_path / "t", program("traced"), "hand_out")
    assert report(result, 0) == []
    ranks = events_by_rank(tmp_path / "t")
    start, end = ["MPI_Comm_rank", "MPI_Comm_size"], ["MPI_Finalize"]
    receiver = start + ["MPI_Recv", "MPI_Irecv", "MPI_Wait"] + end
    assert {rank: calls_in(events) for rank, events in ranks.items()} == {
        "rank 0": start + ["MPI_Send"] * 4 + end, "rank 1": receiver, "rank 2": receiver}
    arrows = arrows_in(ranks)
    for sender, send, taker, receive in arrows:
        assert send["ts"] < receive["ts"] and send["args"].pop("to") == taker
        assert receive["args"] == send["args"] | {"from": sender}
    assert [(taker, *send["args"].values()) for _, send, taker, _ in arrows] == [
        ("rank 1", 5, 8), ("rank 1", 6, 100_000), ("rank 2", 5, 8), ("rank 2", 6, 100_000)]

    # On one clock, the long send to the dawdler ends after its receive has begun, and not long.
    last_send, late_receive = (
        [event for event in ranks[rank] if event["name"] == name][-1]
        for rank, name in (("rank 0", "MPI_Send"), ("rank 2", "MPI_Irecv")))
    error_us = json.loads((tmp_path / "t").read_text())["otherData"]["clock_error_ns"] / 1000
    assert late_receive["ts"] >= 300_000 * 0.99
    assert last_send["ts"] + last_send["dur"] + error_us > late_receive["ts"]


def test_each_thread_has_a_track_and_a_collective_has_arrows(program, tmp_path, platform):
    report(mpirun(*platform, "-n", 2, "--trace", tmp_path / "t", program("traced"), "threads"), 0)
    ranks = events_by_rank(tmp_path / "t")
    assert len({event["tid"] for events in ranks.values() for event in events}) == 4
    assert sorted((sender, taker) for sender, _, taker, _ in arrows_in(ranks)) == [
        ("rank 0", "rank 1"), ("rank 1", "rank 0")]


def test_a_call_that_closes_or_fails_counts_once(program, tmp_path):
    report(mpirun("--native", "-n", 1, "--trace", tmp_path / "t", program("traced"), "file"), 0)
    assert calls_in(events_by_rank(tmp_path / "t")["rank 0"])[2:] == [
        "MPI_File_open", "MPI_File_close", "MPI_File_close", "MPI_Finalize"]


def test_a_full_trace_says_what_it_dropped_and_the_profile_counts_it(program, tmp_path):
    lines = report(mpirun("--native", "-n", 1, "--profile", "--trace", tmp_path / "t",
                          program("traced"), "chatter"), 0)
    assert lines[-1].startswith("the trace lacks 10003 events")
    assert any(re.match(r" +MPI_Comm_size +260001 ", line) for line in lines)
    events = events_by_rank(tmp_path / "t")["rank 0"]
    assert len(calls_in(events)) == 250_000 and events[-1]["args"] == {"events": 10003}


def test_the_profile_has_calls_bytes_and_the_rank_that_holds_the_others_up(program, platform):
    table = "\n".join(report(mpirun(*platform, "-n", 3, "--profile", program("traced"),
                                    "hand_out"), 0))
    assert re.search(r"^ +MPI_Send +4 .* rank 0$", table, re.M), table
    assert "imbalance: rank 2 is outside MPI" in table
    assert re.search(r"^ +all +4 +195.3 KiB$", table, re.M), table
    assert re.search(r"^ +rank 0 to rank 2 +2 +97.66 KiB$", table, re.M), table


def test_a_job_that_fails_keeps_the_old_trace_and_says_why(program, tmp_path):
    (tmp_path / "t").write_text("precious")
    result = mpirun("--native", "-n", 1, "--trace", tmp_path / "t", program("traced"), "abort")
    assert "there is no trace, since no rank reached MPI_Finalize" in report(result, 3)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_a_trace_that_cannot_be_written_is_refused_before_the_job(tmp_path):
    result = mpirun("--trace", tmp_path / "no/t", "hostname")
    assert "No such file or directory" in refusal(result, 1) and not result.stdout


@pytest.mark.parametrize("ending, status", [("timeout", 124), ("deadlock", 1), ("crash", 139),
                                            ("interrupt", 130)])
def test_a_job_that_fails_has_its_profile_and_the_calls_under_way(program, tmp_path, ending,
                                                                  status):
    flags = ["--timeout", 3] if ending == "timeout" else []
    with running_job("--nodes", 2, "-n", 2, "--profile", "--trace", tmp_path / "t", *flags,
                     program("traced"), "unfinished", ending) as job:
        if ending == "interrupt":
            job.send_signal(signal.SIGINT)
        result, errors = finish(job)
    assert result == status and "MPI_Ssend was under way in rank 0\n" in errors, errors
    assert re.search(r" MPI_Comm_size +10002 ", errors)
    ranks = events_by_rank(tmp_path / "t")
    assert [calls_in(events).count("MPI_Comm_size") for events in ranks.values()] == [5001] * 2
    last = [event for event in ranks["rank 0"] if event["name"] == "MPI_Ssend"][-1]
    assert last["args"] == {"unfinished": True} and 0 < last["dur"] < 10e6
