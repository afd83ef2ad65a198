// What a rank writes down about itself, so that mpirun can say where it is or how it ended. It is a
// part of the channel block, and nothing in it is trusted.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace barempi::channel {

/// Names a process throughout a job. For a rank that mpirun started, it is its rank in the world.
enum class ProcessId : uint32_t { launcher = UINT32_MAX - 1, none = UINT32_MAX };

enum class Phase : uint32_t { before_init, initialized, finalized, aborted };

/// The MPI call in which a thread sleeps or polls.
struct Wait {
    enum class Kind : uint32_t { none, other, receive, send, collective, window, lock };

    Kind kind;
    ProcessId peer; ///< `none` for any.
    int32_t tag;    ///< Negative for any.
    uint32_t communicator_size;
    ProcessId unmatched_from; ///< Of the oldest message that no receive has taken, or `none`.
    int32_t unmatched_tag;
    uint64_t stack;         ///< An address on the thread's stack.
    ProcessId refused_from; ///< Whose message stays in its ring for lack of memory, or `none`.
    std::array<char, 36> function;
    std::array<char, 64> communicator; ///< Its name, if it has one, or a window's or a file's.
};

/// Has one writer, and a reader who only asks whether it has changed. So it orders nothing.
class Counter {
  public:
    void add() { value_.store(value() + 1, std::memory_order_relaxed); }
    uint32_t value() const { return value_.load(std::memory_order_relaxed); }

  private:
    std::atomic<uint32_t> value_;
};

/// With --native, a signal handler fills this in, and gives the proxy a moment to look.
struct NativeCrash {
    enum class Stage : uint32_t { none, claimed, posing, seen };

    std::atomic<Stage> stage;
    uint64_t context; ///< The address of the handler's ucontext_t.
    uint64_t address; ///< That could not be accessed.
    uint64_t tls;
};

struct RankState {
    Counter packets_taken;
    Counter idle_polls; ///< Calls such as MPI_Test that found nothing.
    /// Its threads in liblinux that wait for the proxy: for input, a file or room for output.
    std::atomic<uint32_t> awaiting_proxy;
    /// Not 0 while it copies a message from this address in a neighbour's memory.
    uint64_t pulled_address;

    Phase phase;
    int32_t code; ///< Of MPI_Abort or of exit, whole: Linux keeps only its low byte.
    std::array<char, 400> abort_reason;

    Wait poll;
    std::array<Wait, 8> sleeps;
    NativeCrash crash;
};

} // namespace barempi::channel
