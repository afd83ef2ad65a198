// What a rank writes down about itself, so that mpirun can say where it is or how it ended. It is a
// part of the channel block, and nothing in it is trusted.
#pragma once

#include "libformats/wait_report.h"

#include <array>
#include <atomic>
#include <cstdint>

namespace barempi::channel {

/// A counter with one writer, and a reader that only asks whether it has changed. So relaxed
/// accesses are enough.
class Counter {
  public:
    void add() { value_.store(value() + 1, std::memory_order_relaxed); }
    uint32_t value() const { return value_.load(std::memory_order_relaxed); }

  private:
    std::atomic<uint32_t> value_;
};

/// With --native, a crashing rank's signal handler fills this in, and then waits briefly so that
/// the proxy can read its stack.
struct NativeCrash {
    enum class Stage : uint32_t { none, claimed, posing, seen };

    std::atomic<Stage> stage;
    int32_t signal;   ///< 0 for an error of MPI's.
    uint64_t context; ///< The address of the handler's ucontext_t.
    uint64_t address; ///< The address that could not be accessed.
    uint64_t tls;
};

/// How liblinux halts a rank for mpirun (libformats/debug.h). It rings the proxy after it has added
/// to a counter.
struct Halting {
    std::atomic<uint32_t> is_wanted; ///< Whoever sets it then alerts the rank's threads.
    std::atomic<uint32_t> halts;
    std::atomic<uint32_t> orders; ///< The proxy adds to this one.
    std::atomic<uint32_t> answers;
    uint64_t mailbox;
};

struct RankState {
    Counter packets_taken;
    Counter idle_polls; ///< Calls such as MPI_Test that found nothing.
    /// How many of the rank's threads wait in liblinux for the proxy: for input, a file or room for
    /// output.
    std::atomic<uint32_t> awaiting_proxy;
    /// While the rank copies a message out of another rank's memory, this is the address there.
    /// Otherwise it is 0.
    uint64_t pulled_address;

    // These two are sets in which signal n is bit n - 1. The proxy adds to the first, and then
    // alerts the threads that listen on `alert_word`.
    std::atomic<uint64_t> signals_sent;
    std::atomic<uint64_t> signals_caught; ///< Some process handles these, or waits for them.
    std::atomic<uint32_t> alert_word;

    std::atomic<bool> has_begun_mpi; ///< Only one of its processes may.
    formats::Phase phase;
    int32_t code; ///< The whole code given to MPI_Abort or exit, of which Linux keeps only a byte.
    std::array<char, 400> abort_reason;

    formats::WaitReport poll;
    std::array<formats::WaitReport, 8> sleeps;
    NativeCrash crash;
    Halting halting;
    uint64_t journal; ///< The address of its launcher::Journal while it is profiled, or else 0.
};

} // namespace barempi::channel
