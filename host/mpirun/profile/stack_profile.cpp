#include "host/mpirun/profile/stack_profile.h"

#include "libbase/printable.h"

#include <algorithm>
#include <fmt/format.h>
#include <set>

namespace barempi::host {
namespace {

std::string label_of(const Frame& frame) {
    const std::string function = frame.function.empty() ? "?" : frame.function;
    std::string label = printable(frame.library.empty() || frame.is_in_mpi
                                      ? function
                                      : fmt::format("{} ({})", function, frame.library));
    std::ranges::replace(label, ';', ':');
    return label;
}

} // namespace

/// An MPI call stands for all that the library does in it. Its own thread is left out.
void StackProfile::add(const Backtrace& frames, Nanoseconds weight) {
    if (is_progress_thread(frames)) {
        return;
    }
    Words stack;
    for (size_t left = frames.size(); left-- > 0;) {
        stack.push_back(label_of(frames[left]));
        if (frames[left].is_in_mpi) {
            break;
        }
    }
    stacks_[stack.empty() ? Words{"?"} : stack] += weight;
    samples_++;
}

Words StackProfile::table() const {
    constexpr size_t most_rows = 10;
    struct Cost {
        Nanoseconds own = 0, with_callees = 0;
    };
    std::map<std::string, Cost> costs;
    Nanoseconds whole = 0;
    for (const auto& [stack, time] : stacks_) {
        whole += time;
        costs[stack.back()].own += time;
        for (const std::string& function : std::set(stack.begin(), stack.end())) {
            costs[function].with_callees += time;
        }
    }
    std::vector<std::pair<std::string, Cost>> rows(costs.begin(), costs.end());
    std::erase_if(rows, [](const auto& row) { return row.second.own == 0; });
    std::ranges::stable_sort(rows, std::greater{}, [](const auto& row) { return row.second.own; });
    rows.resize(std::min(rows.size(), most_rows));

    const auto share = [&](Nanoseconds time) {
        return 100 * static_cast<double>(time) / static_cast<double>(whole);
    };
    Words lines{fmt::format("costliest functions, from {} samples of all ranks", samples_),
                "  itself  with callees"};
    for (const auto& [function, cost] : rows) {
        lines.push_back(fmt::format("  {:5.1f}%  {:11.1f}%  {}", share(cost.own),
                                    share(cost.with_callees), function));
    }
    return lines;
}

std::string StackProfile::folded() const {
    std::string text;
    for (const auto& [stack, time] : stacks_) {
        text += fmt::format("{} {}\n", fmt::join(stack, ";"), time / microsecond);
    }
    return text;
}

} // namespace barempi::host
