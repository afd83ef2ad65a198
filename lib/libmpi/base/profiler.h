// What a rank records for mpirun's --profile and --trace. launcher/profile_upload.h delivers it.
// The fast paths never ask the profiler: while there is one, they are closed.
#pragma once

#include "libformats/profile.h"
#include "libmpi/base/process_info.h"

#include <deque>
#include <mutex>
#include <unordered_map>

namespace barempi::mpi {

class Profiler {
  public:
    using Event = formats::launcher::Event;
    using Summary = formats::launcher::Summary;

    enum class Level { none, totals, events };

    explicit Profiler(Level level) : level_(level) {}

    Level level() const { return level_; }
    /// It records from `start` to `stop`, and a later session may start it again.
    bool is_on() const { return is_on_; }
    void start();
    /// Completes `summary`.
    void stop();

    /// These two surround a thread's outermost call.
    void begin_call(const char* function);
    void end_call() noexcept;

    void count_bytes(ProcessId to, size_t size) noexcept;
    void note_send(ProcessId to, uint64_t context, int32_t tag, size_t size);
    void note_match(ProcessId from, uint64_t context, int32_t tag, size_t size);

    Summary summary;
    std::deque<Event> events;

  private:
    static uint32_t digest(uint64_t context);
    void keep(Event event);

    bool is_on_ = false;
    Level level_;
    std::recursive_mutex lock_; // Any thread may call MPI_Initialized and its kin at any time.
    std::unordered_map<const char*, uint32_t> call_indexes_;
    std::unordered_map<ProcessId, formats::launcher::Traffic> traffic_;
    uint16_t threads_ = 0;
    unsigned threads_inside_ = 0;
    Nanoseconds inside_since_ = 0;
};

} // namespace barempi::mpi
