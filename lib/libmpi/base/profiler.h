// What a rank records for mpirun's --profile and --trace. launcher/profile_upload.h delivers it.
// The fast paths never ask the profiler: while there is one, they are closed.
#pragma once

#include "libbase/function_ref.h"
#include "libformats/profile.h"
#include "libmpi/base/process_info.h"

#include <memory>
#include <mutex>
#include <unordered_map>

namespace barempi::mpi {

class Profiler {
  public:
    using Event = formats::launcher::Event;
    using Journal = formats::launcher::Journal;
    using Summary = formats::launcher::Summary;

    enum class Level { none, totals, events };

    explicit Profiler(Level level) : level_(level) {}

    Level level() const { return level_; }
    /// It records from `start` to `stop`, and a later session may start it again.
    bool is_on() const { return is_on_; }
    void start();
    Summary stop();

    /// These two surround a thread's outermost call.
    void begin_call(const char* function) noexcept;
    void end_call() noexcept;

    void count_bytes(ProcessId to, size_t size) noexcept;
    void note_send(ProcessId to, uint64_t context, int32_t tag, size_t size);
    void note_match(ProcessId from, uint64_t context, int32_t tag, size_t size);

    /// Hands over the events, a chunk at a time.
    void take_events(FunctionRef<void(std::span<const Event>)> take);

    Journal journal;

  private:
    static uint32_t digest(uint64_t context);
    uint16_t thread_number();
    void keep(Event event);

    bool is_on_ = false;
    Level level_;
    std::recursive_mutex lock_; // Any thread may call MPI_Initialized and its kin at any time.
    std::unordered_map<const char*, uint32_t> call_indexes_;
    std::vector<Journal::Call> calls_;
    std::unordered_map<ProcessId, size_t> traffic_indexes_;
    std::vector<formats::launcher::Traffic> traffic_;
    std::array<std::unique_ptr<Event[]>, Journal().chunks.size()> chunks_;
    uint16_t threads_ = 0;
};

} // namespace barempi::mpi
