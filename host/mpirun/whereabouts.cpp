#include "host/mpirun/whereabouts.h"

#include "libbase/printable.h"

#include <fmt/format.h>
#include <set>

namespace barempi::host {
namespace {

using channel::ProcessId;
using channel::Wait;

/// Up to so many ranks that differ only in their peers each get a line; as many show in a cycle.
constexpr size_t most_listed = 8;

/// The one whose stack pointer is nearest to the frame that described the wait.
const core::ThreadView* thread_in(const Wait& wait, const wire::RankView& view) {
    const auto nearest = std::ranges::min_element(view.threads, {}, [&](const auto& thread) {
        return std::min(wait.stack - thread.registers.stack, thread.registers.stack - wait.stack);
    });
    return nearest != view.threads.end() ? &*nearest : nullptr;
}

const Wait* main_wait(const wire::RankView& view) {
    return !view.sleeps.empty()                 ? view.sleeps.data()
           : view.poll.kind != Wait::Kind::none ? &view.poll
                                                : nullptr;
}

bool is_library_thread(const Backtrace& frames) {
    return std::ranges::any_of(frames, [](const Frame& frame) {
        return frame.is_in_mpi && frame.function.find("Attendant::attend") != std::string::npos;
    });
}

/// Names the collective calls, if ranks are in several on one communicator.
Words mismatch_in(const Whereabouts::Views& views) {
    std::set<std::string> calls;
    for (const auto& [process, view] : views) {
        if (const Wait* wait = main_wait(view);
            wait && wait->kind == Wait::Kind::collective &&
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

std::string Whereabouts::name_of(ProcessId process) const {
    const auto number = static_cast<uint32_t>(process);
    return number < plan_.processes().size() ? plan_.name_of(number) : "any rank";
}

Backtrace Whereabouts::unwind(uint32_t process, const core::ThreadView& thread) {
    return unwind_(*plan_.processes()[process].origin, thread);
}

Whereabouts::Doing Whereabouts::describe(const Wait& wait, std::string_view verb) const {
    Doing doing{fmt::format("{} {}", verb, printable(field_text(wait.function)))};
    if (wait.kind == Wait::Kind::receive || wait.kind == Wait::Kind::send) {
        doing.call += wait.kind == Wait::Kind::send ? ", to " : ", from ";
        doing.peer = name_of(wait.peer);
        doing.rest = wait.tag < 0 ? ", any tag" : fmt::format(", tag {}", wait.tag);
    } else if (wait.kind == Wait::Kind::window || wait.kind == Wait::Kind::lock) {
        doing.call += wait.kind == Wait::Kind::lock ? ", for the lock of " : ", for ";
        doing.peer = name_of(wait.peer);
    }
    if (const std::string name = printable(field_text(wait.communicator)); !name.empty()) {
        doing.rest += ", on " + name;
    } else if (wait.communicator_size != 0) {
        doing.rest += fmt::format(", on a communicator of {}", wait.communicator_size);
    }
    return doing;
}

std::vector<Whereabouts::Doing> Whereabouts::doings_of(const wire::RankView& view) {
    using Need = wire::RankView::Need;
    std::vector<Doing> doings;
    std::set<const core::ThreadView*> told;
    auto tell = [&](Doing doing, const core::ThreadView* thread) {
        if (thread && told.insert(thread).second) {
            const Backtrace frames = unwind(view.rank, *thread);
            lacks_lines_ |= told.size() == 1 && lacks_lines(frames);
            doing.rest += place_of(frames);
        }
        doings.push_back(std::move(doing));
    };
    auto tell_wait = [&](const Wait& wait, std::string_view verb) {
        tell(describe(wait, verb), thread_in(wait, view));
        if (wait.refused_from != ProcessId::none) {
            doings.push_back({"out of memory for a message from ", name_of(wait.refused_from), ""});
        }
        if (wait.kind == Wait::Kind::receive && wait.unmatched_from != ProcessId::none) {
            doings.push_back({"holding a message that no receive has matched, from ",
                              name_of(wait.unmatched_from),
                              fmt::format(", tag {}", wait.unmatched_tag)});
        }
    };
    for (const Wait& wait : view.sleeps) {
        tell_wait(wait, "waiting in");
    }
    if (view.sleeps.empty() && view.poll.kind != Wait::Kind::none) {
        tell_wait(view.poll, "polling with");
    }
    if (doings.empty()) {
        tell({view.need == Need::input                  ? "waiting for standard input"
              : view.need == Need::host                 ? "waiting for a file, or to write output"
              : view.phase == channel::Phase::finalized ? "past MPI_Finalize"
                                                        : "outside MPI"},
             view.threads.empty() ? nullptr : view.threads.data());
    }
    for (const core::ThreadView& thread : view.threads) {
        if (!told.contains(&thread) && !is_library_thread(unwind(view.rank, thread))) {
            tell({"another thread"}, &thread);
        }
    }
    return doings;
}

Words Whereabouts::fold(const std::map<uint32_t, std::vector<Doing>>& doings) const {
    std::map<Doing, std::set<std::string>> peers; // By all but the peer.
    for (const auto& [process, list] : doings) {
        for (const Doing& doing : list) {
            peers[{doing.call, "", doing.rest}].insert(doing.peer);
        }
    }
    std::map<std::string, size_t> places;
    std::vector<std::pair<std::string, std::vector<uint32_t>>> groups;
    for (const auto& [process, list] : doings) {
        for (const Doing& doing : list) {
            const bool differs = peers[{doing.call, "", doing.rest}].size() > most_listed;
            const std::string text =
                doing.call + (differs ? "a rank each" : doing.peer) + doing.rest;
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

/// Follows each rank to the one that it waits for. Without a cycle, that may end at one that is
/// gone.
Words Whereabouts::cycle_in(const Views& views) const {
    Words dead_end;
    std::set<uint32_t> visited;
    for (const auto& [start, unused] : views) {
        std::vector<uint32_t> path;
        uint32_t at = start;
        for (const Wait* wait = nullptr;
             views.contains(at) && (wait = main_wait(views.at(at))) && visited.insert(at).second;) {
            // A lock may be held by any rank.
            const ProcessId next = wait->kind == Wait::Kind::lock ? ProcessId::none : wait->peer;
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

Words Whereabouts::with_advice(Words lines) const {
    if (lacks_lines_) {
        lines.emplace_back("build the program with -g to see files and lines");
    }
    return lines;
}

Words Whereabouts::of_all(const Views& views) {
    std::map<uint32_t, std::vector<Doing>> doings;
    bool is_stuck = true;
    for (uint32_t number = 0; number < plan_.processes().size(); number++) {
        const ExecPlan::Process& process = plan_.processes()[number];
        const auto view = views.find(number);
        if (process.has_ended) {
            const bool has_finalized = process.last_phase == channel::Phase::finalized;
            doings[number] = {{has_finalized ? "finalized, and ended" : "ended"}};
        } else if (view == views.end()) {
            doings[number] = {{"unknown, since the node does not answer"}};
            is_stuck = false;
        } else {
            doings[number] = doings_of(view->second);
            is_stuck &= main_wait(view->second) != nullptr;
        }
    }
    Words lines = fold(doings);
    // While some rank runs, these would only be true for a moment.
    for (const Words& finding : {mismatch_in(views), cycle_in(views)}) {
        lines.insert(lines.end(), finding.begin(), is_stuck ? finding.end() : finding.begin());
    }
    return with_advice(lines);
}

Words Whereabouts::of_one(const wire::RankView& view) {
    return with_advice(fold({{view.rank, doings_of(view)}}));
}

Words Whereabouts::backtrace_of(uint32_t process, const core::ThreadView& thread) {
    const Backtrace frames = unwind(process, thread);
    lacks_lines_ |= lacks_lines(frames);
    return with_advice(lines_of(frames));
}

} // namespace barempi::host
