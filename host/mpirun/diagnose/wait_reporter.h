// Puts the ranks' wait reports and backtraces into words: for a deadlock, a timeout, a crash, or a
// user who asks.
#pragma once

#include "host/mpirun/diagnose/backtrace.h"
#include "host/mpirun/launch/exec_plan.h"

#include <functional>
#include <map>

namespace barempi::host {

class WaitReporter {
  public:
    using Unwind = std::function<Backtrace(const Origin&, const formats::ThreadView&)>;
    using Views = std::map<uint32_t, wire::RankView>;

    WaitReporter(const ExecPlan& plan, Unwind unwind) : plan_(plan), unwind_(std::move(unwind)) {}

    /// Describes every process of the job. Those in the same state share a line.
    Words of_all(const Views& views);
    Words of_one(const wire::RankView& view);
    Words backtrace_of(uint32_t process, const formats::ThreadView& thread);

  private:
    /// What one thread is doing. Its line in the report is these three texts joined.
    struct Activity {
        std::string call;
        std::string peer{};
        std::string rest{};

        auto operator<=>(const Activity&) const = default;
    };

    std::vector<Activity> activities_of(const wire::RankView& view);
    Activity describe(const formats::WaitReport& wait, std::string_view verb) const;
    Backtrace unwind(uint32_t process, const formats::ThreadView& thread);
    std::string name_of(formats::ProcessId process) const;
    Words fold(const std::map<uint32_t, std::vector<Activity>>& activities) const;
    Words cycle_in(const Views& views) const;
    Words with_advice(Words lines) const;

    const ExecPlan& plan_;
    Unwind unwind_;
    bool lacks_lines_ = false;
};

} // namespace barempi::host
