"""Checks the memory orderings with spin. QEMU has the host's stronger ones, and hides faults."""

from pathlib import Path

import pytest

from harness import ROOT, output, run

RING, BELL = "lib/libchannel/memory_channel.h", "lib/libchannel/doorbell.h"
FENCE = "std::atomic_thread_fence(std::memory_order_seq_cst);"

# Each ordering that a model relies on, and the code that has it.
ORDERINGS = [
    ("ring", "PUBLISH_RELEASE", RING, "stamp_for(position_), std::memory_order_release)"),
    ("ring", "PEEK_ACQUIRE", RING, "header_at(data_ + offset).load(std::memory_order_acquire)"),
    ("ring", "POP_RELEASE", RING, "consumed.store(position_, std::memory_order_release)"),
    ("doorbell", "RING_FENCE", BELL, f"{FENCE} if ((watched_"),
    ("doorbell", "SLEEP_FENCE", BELL, f"word_.store(asleep, std::memory_order_relaxed); {FENCE}"),
    ("doorbell", "PENDING_THEN_WORD", BELL, "fetch_or(bit(source)); return word_.load() =="),
    ("doorbell", "TAKE_ACQUIRE", BELL, "exchange(0, std::memory_order_acquire)"),
    ("doorbell", "UNWATCH_FENCE", BELL, f"& ~bit(source), std::memory_order_relaxed); {FENCE}"),
    ("wait", "LOCK_ACQUIRE", "kernel/core.cpp", "locked.exchange(true, std::memory_order_acquire)"),
    ("wait", "UNLOCK_RELEASE", "kernel/core.cpp", "locked.store(false, std::memory_order_release)"),
]


def verify(folder, model, weakened="0"):
    output(run("spin", f"-DWEAKEN={weakened}", "-a", Path(__file__).parent / f"{model}.pml",
               cwd=folder))
    output(run("gcc", "-w", "-DSAFETY", "pan.c", "-o", "pan", cwd=folder))
    return output(run(folder / "pan", "-n", cwd=folder))


@pytest.mark.parametrize("model", ["ring", "doorbell", "wait"])
def test_the_protocol_holds_on_a_weakly_ordered_processor(tmp_path, model):
    report = verify(tmp_path, model)
    assert "errors: 0" in report and "Search not completed" not in report, report
    assert "depth too small" not in report


@pytest.mark.slow
@pytest.mark.parametrize("model, ordering, path, code", ORDERINGS,
                         ids=[row[1] for row in ORDERINGS])
def test_the_code_has_each_ordering_and_fails_without_it(tmp_path, model, ordering, path, code):
    assert code in " ".join((ROOT / path).read_text().split())
    assert "errors: 1" in verify(tmp_path, model, ordering)
