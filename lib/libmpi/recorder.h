// What a rank notes for mpirun's --profile and --trace. Without those there is no Recorder, and the
// shortest paths do not even ask: with one, they are closed.
#pragma once

#include "libformats/launcher.h"
#include "libmpi/match_queue.h"

#include <deque>
#include <memory>
#include <mutex>
#include <unordered_map>

namespace barempi::mpi {

class Recorder {
  public:
    /// Null unless mpirun has asked for one.
    static std::unique_ptr<Recorder> for_this_job();
    explicit Recorder(bool keeps_events) : keeps_events_(keeps_events) {}

    /// At the end of MPI_Init, and in MPI_Finalize. Both talk to mpirun.
    void start();
    void deliver();

    /// A thread's outermost call, by its PMPI_ name.
    void begin_call(const char* function);
    void end_call() noexcept;

    void count_bytes(formats::ProcessId to, size_t size) noexcept;
    void note_send(formats::ProcessId to, const Envelope& envelope, size_t size);
    void note_match(formats::ProcessId from, const Envelope& envelope, size_t size);

  private:
    void keep(formats::launcher::Event event);

    std::recursive_mutex lock_; // Any thread may call MPI_Initialized and its kin at any time.
    bool keeps_events_;
    formats::launcher::Summary summary_;
    std::unordered_map<const char*, uint32_t> call_indexes_;
    std::unordered_map<formats::ProcessId, formats::launcher::Traffic> traffic_;
    std::deque<formats::launcher::Event> events_;
    uint16_t threads_ = 0;
    unsigned threads_inside_ = 0;
    Nanoseconds inside_since_ = 0;
};

/// Not null from its `start` to its `deliver`.
extern Recorder* recorder;

} // namespace barempi::mpi
