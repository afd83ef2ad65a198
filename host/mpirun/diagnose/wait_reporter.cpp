#include "host/mpirun/diagnose/wait_reporter.h"

#include "libbase/printable.h"

#include <fmt/format.h>
#include <set>

namespace barempi::host {
namespace {

using formats::ProcessId;
using formats::WaitReport;

/// Ranks that differ only in their peers get a line each, up to this many peers. A cycle shows at
/// most this many ranks.
constexpr size_t most_listed = 8;

/// Returns the thread that wrote a wait report: the one whose stack pointer is nearest to the
/// report's address.
const formats::ThreadView* thread_in(const WaitReport& wait, const wire::RankView& view) {
    const auto nearest = std::ranges::min_element(view.threads, {}, [&](const auto& thread) {
        return std::min(wait.stack - thread.registers.stack, thread.registers.stack - wait.stack);
    });
    return nearest != view.threads.end() ? &*nearest : nullptr;
}

const WaitReport* main_wait(const wire::RankView& view) {
    return !view.sleeps.empty()                       ? view.sleeps.data()
           : view.poll.kind != WaitReport::Kind::none ? &view.poll
                                                      : nullptr;
}

/// Names the collective calls, if ranks are in several on one communicator.
Words mismatch_in(const WaitReporter::Views& views) {
    std::set<std::string> calls;
    for (const auto& [process, view] : views) {
        if (const WaitReport* wait = main_wait(view);
            wait && wait->kind == WaitReport::Kind::collective &&
            field_text(wait->communicator) == "MPI_COMM_WORLD") {
            calls.insert(printable(field_text(wait->function)));
        }
    }
    if (calls.size() < 2) {
        return {};
    }
    return {fmt::format("the ranks of MPI_COMM_WORLD are in different collectives: {}",
                        fmt::join(calls, ", "))};
}

} // namespace

std::string WaitReporter::name_of(ProcessId process) const {
    const auto number = static_cast<uint32_t>(process);
    return number < plan_.processes().size() ? plan_.name_of(number) : "any rank";
}

Backtrace WaitReporter::unwind(uint32_t process, const formats::ThreadView& thread) {
    return unwind_(*plan_.processes()[process].origin, thread);
}

WaitReporter::Activity WaitReporter::describe(const WaitReport& wait, std::string_view verb) const {
    Activity activity{fmt::format("{} {}", verb, printable(field_text(wait.function)))};
    if (wait.kind == WaitReport::Kind::receive || wait.kind == WaitReport::Kind::send) {
        activity.call += wait.kind == WaitReport::Kind::send ? ", to " : ", from ";
        activity.peer = name_of(wait.peer);
        activity.rest = wait.tag < 0 ? ", any tag" : fmt::format(", tag {}", wait.tag);
    } else if (wait.kind == WaitReport::Kind::window || wait.kind == WaitReport::Kind::lock) {
        activity.call += wait.kind == WaitReport::Kind::lock ? ", for the lock of " : ", for ";
        activity.peer = name_of(wait.peer);
    } else if (wait.kind == WaitReport::Kind::partition) {
        activity.call += fmt::format(", for MPI_Pready of partition {}, to ", wait.tag);
        activity.peer = name_of(wait.peer);
    }
    if (const std::string name = printable(field_text(wait.communicator)); !name.empty()) {
        activity.rest += ", on " + name;
    } else if (wait.communicator_size != 0) {
        activity.rest += fmt::format(", on a communicator of {}", wait.communicator_size);
    }
    return activity;
}

std::vector<WaitReporter::Activity> WaitReporter::activities_of(const wire::RankView& view) {
    using Need = wire::RankView::Need;
    std::vector<Activity> activities;
    std::set<const formats::ThreadView*> told;
    auto tell = [&](Activity activity, const formats::ThreadView* thread) {
        if (thread && told.insert(thread).second) {
            const Backtrace frames = unwind(view.rank, *thread);
            lacks_lines_ |= told.size() == 1 && lacks_lines(frames);
            activity.rest += place_of(frames);
        }
        activities.push_back(std::move(activity));
    };
    auto tell_wait = [&](const WaitReport& wait, std::string_view verb) {
        tell(describe(wait, verb), thread_in(wait, view));
        if (wait.refused_from != ProcessId::none) {
            activities.push_back(
                {"out of memory for a message from ", name_of(wait.refused_from), ""});
        }
        if (wait.kind == WaitReport::Kind::receive && wait.unexpected_from != ProcessId::none) {
            activities.push_back({"holding a message that no receive has matched, from ",
                                  name_of(wait.unexpected_from),
                                  fmt::format(", tag {}", wait.unexpected_tag)});
        }
    };
    for (const WaitReport& wait : view.sleeps) {
        tell_wait(wait, "waiting in");
    }
    if (view.sleeps.empty() && view.poll.kind != WaitReport::Kind::none) {
        tell_wait(view.poll, "polling with");
    }
    if (activities.empty()) {
        tell({view.need == Need::input                  ? "waiting for standard input"
              : view.need == Need::host                 ? "waiting for a file, or to write output"
              : view.phase == formats::Phase::finalized ? "past MPI_Finalize"
                                                        : "outside MPI"},
             view.threads.empty() ? nullptr : view.threads.data());
    }
    for (const formats::ThreadView& thread : view.threads) {
        if (!told.contains(&thread) && !is_progress_thread(unwind(view.rank, thread))) {
            tell({"another thread"}, &thread);
        }
    }
    return activities;
}

Words WaitReporter::fold(const std::map<uint32_t, std::vector<Activity>>& activities) const {
    // The keys are activities with their peer left out.
    std::map<Activity, std::set<std::string>> peers;
    for (const auto& [process, list] : activities) {
        for (const Activity& activity : list) {
            peers[{activity.call, "", activity.rest}].insert(activity.peer);
        }
    }
    std::map<std::string, size_t> places;
    std::vector<std::pair<std::string, std::vector<uint32_t>>> groups;
    for (const auto& [process, list] : activities) {
        for (const Activity& activity : list) {
            const bool differs = peers[{activity.call, "", activity.rest}].size() > most_listed;
            const std::string text =
                activity.call + (differs ? "a rank each" : activity.peer) + activity.rest;
            const auto [place, is_new] = places.try_emplace(text, groups.size());
            auto& members = (is_new ? groups.emplace_back(text, 0) : groups[place->second]).second;
            if (members.empty() || members.back() != process) {
                members.push_back(process);
            }
        }
    }
    Words lines;
    for (const auto& [text, members] : groups) {
        lines.push_back(fmt::format("  {}: {}", plan_.name_of(members), text));
    }
    return lines;
}

/// Follows each rank to the one that it waits for, and describes the first cycle. If there is none,
/// it names a rank that waits for one that has ended.
Words WaitReporter::cycle_in(const Views& views) const {
    Words dead_end;
    std::set<uint32_t> visited;
    for (const auto& [start, unused] : views) {
        std::vector<uint32_t> path;
        uint32_t at = start;
        for (const WaitReport* wait = nullptr;
             views.contains(at) && (wait = main_wait(views.at(at))) && visited.insert(at).second;) {
            // Any rank may hold a lock, and only the rank itself can make a partition ready.
            const bool awaits_peer =
                wait->kind != WaitReport::Kind::lock && wait->kind != WaitReport::Kind::partition;
            const ProcessId next = awaits_peer ? wait->peer : ProcessId::none;
            path.push_back(std::exchange(at, static_cast<uint32_t>(next)));
        }
        if (const auto first = std::ranges::find(path, at); first != path.end()) {
            Words names;
            std::transform(first, path.end(), std::back_inserter(names),
                           [&](uint32_t process) { return plan_.name_of(process); });
            if (names.size() > most_listed) {
                names[most_listed - 2] = fmt::format("{} more", names.size() - most_listed + 1);
                names.erase(names.begin() + most_listed - 1, names.end() - 1);
            }
            return {fmt::format("the cycle, in which each waits for the next: {} -> {}",
                                fmt::join(names, " -> "), names[0])};
        }
        if (dead_end.empty() && !path.empty() && at < plan_.processes().size() &&
            plan_.processes()[at].has_ended) {
            dead_end = {fmt::format("{} waits for {}, which has ended", plan_.name_of(path.back()),
                                    plan_.name_of(at))};
        }
    }
    return dead_end;
}

Words WaitReporter::with_advice(Words lines) const {
    if (lacks_lines_) {
        lines.emplace_back("build the program with -g to see files and lines");
    }
    return lines;
}

Words WaitReporter::of_all(const Views& views) {
    std::map<uint32_t, std::vector<Activity>> activities;
    bool is_stuck = true;
    for (uint32_t number = 0; number < plan_.processes().size(); number++) {
        const ExecPlan::Process& process = plan_.processes()[number];
        const auto view = views.find(number);
        if (process.has_ended) {
            const bool has_finalized = process.last_phase == formats::Phase::finalized;
            activities[number] = {{has_finalized ? "finalized, and ended" : "ended"}};
        } else if (view == views.end()) {
            activities[number] = {{"unknown, since the node does not answer"}};
            is_stuck = false;
        } else {
            activities[number] = activities_of(view->second);
            is_stuck &= main_wait(view->second) != nullptr;
        }
    }
    Words lines = fold(activities);
    // A mismatch or a cycle may be passing while some rank runs, so they are told only if all ranks
    // wait.
    for (const Words& finding : {mismatch_in(views), cycle_in(views)}) {
        lines.insert(lines.end(), finding.begin(), is_stuck ? finding.end() : finding.begin());
    }
    return with_advice(lines);
}

Words WaitReporter::of_one(const wire::RankView& view) {
    return with_advice(fold({{view.rank, activities_of(view)}}));
}

Words WaitReporter::backtrace_of(uint32_t process, const formats::ThreadView& thread) {
    const Backtrace frames = unwind(process, thread);
    lacks_lines_ |= lacks_lines(frames);
    return with_advice(lines_of(frames));
}

} // namespace barempi::host
