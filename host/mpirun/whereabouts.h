// Where a job's ranks are, in words: for a deadlock, a timeout, or a user who asks.
#pragma once

#include "host/mpirun/backtrace.h"
#include "host/mpirun/exec_plan.h"

#include <functional>
#include <map>

namespace barempi::host {

class Whereabouts {
  public:
    using Unwind = std::function<Backtrace(const Origin&, const core::ThreadView&)>;
    using Views = std::map<uint32_t, wire::RankView>;

    Whereabouts(const ExecPlan& plan, Unwind unwind) : plan_(plan), unwind_(std::move(unwind)) {}

    /// Of every process of the job. Those in the same state share a line.
    Words of_all(const Views& views);
    Words of_one(const wire::RankView& view);
    Words backtrace_of(uint32_t process, const core::ThreadView& thread);

  private:
    /// What one thread does. A line is these three in a row.
    struct Doing {
        std::string call;
        std::string peer{};
        std::string rest{};

        auto operator<=>(const Doing&) const = default;
    };

    std::vector<Doing> doings_of(const wire::RankView& view);
    Doing describe(const channel::Wait& wait, std::string_view verb) const;
    Backtrace unwind(uint32_t process, const core::ThreadView& thread);
    std::string name_of(channel::ProcessId process) const;
    Words fold(const std::map<uint32_t, std::vector<Doing>>& doings) const;
    Words cycle_in(const Views& views) const;
    Words with_advice(Words lines) const;

    const ExecPlan& plan_;
    Unwind unwind_;
    bool lacks_lines_ = false;
};

} // namespace barempi::host
