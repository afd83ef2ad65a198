#include "host/mpirun/profile/table.h"

#include "host/common/problem.h"
#include "host/common/values.h"
#include "libbase/printable.h"

#include <algorithm>

namespace barempi::host {
namespace {

using formats::launcher::Summary;

constexpr size_t most_rows = 6;

double seconds(Nanoseconds time) {
    return static_cast<double>(time) / second;
}

double percent(double app, double whole) {
    return whole > 0 ? 100 * app / whole : 0;
}

/// The sum, the minimum and the maximum of one duration over all ranks.
struct Spread {
    double sum = 0, least = 0, most = 0;
    uint32_t slowest = 0;

    template <typename Time> Spread(const Recordings& recordings, Time time_of) {
        for (bool is_first = true; const auto& [process, rank] : recordings.ranks) {
            const double time = seconds(time_of(rank.summary));
            sum += time;
            least = is_first ? time : std::min(least, time);
            if (std::exchange(is_first, false) || time > most) {
                most = time;
                slowest = process;
            }
        }
    }
};

void add_times(Words& lines, const Recordings& recordings) {
    const auto count = static_cast<double>(recordings.ranks.size());
    const Spread inside(recordings, [](const Summary& rank) { return rank.inside; });
    const Spread outside(recordings,
                         [](const Summary& rank) { return rank.ended - rank.began - rank.inside; });
    const double whole = inside.sum + outside.sum;
    auto add = [&](std::string_view label, const Spread& time, std::string_view calls) {
        lines.push_back(fmt::format("  {:26} {:>10} {:5.1f}% {:9.4f} {:9.4f} {:9.4f}  {}", label,
                                    calls, percent(time.sum, whole), time.least, time.sum / count,
                                    time.most, recordings.name_of(time.slowest)));
    };
    lines.push_back(fmt::format("  {:26} {:>10} {:>6} {:>9} {:>9} {:>9}  {}", "seconds of a rank",
                                "calls", "share", "least", "mean", "most", "most in"));
    add("outside MPI", outside, "");
    add("inside MPI", inside, "");

    std::map<std::string, formats::launcher::CallTotal> totals;
    for (const auto& [process, rank] : recordings.ranks) {
        for (const auto& call : rank.summary.calls) {
            auto& total = totals[call.name];
            total = {call.name, total.count + call.count, total.time + call.time};
        }
    }
    std::vector<formats::launcher::CallTotal> calls;
    std::ranges::for_each(totals, [&](auto& entry) { calls.push_back(entry.second); });
    std::ranges::stable_sort(calls, std::greater{}, &formats::launcher::CallTotal::time);
    calls.resize(std::min(calls.size(), most_rows));
    for (const auto& call : calls) {
        auto time_of = [&](const Summary& rank) {
            const auto found =
                std::ranges::find(rank.calls, call.name, &formats::launcher::CallTotal::name);
            return found == rank.calls.end() ? 0 : found->time;
        };
        add("  " + printable(call.name), Spread(recordings, time_of), std::to_string(call.count));
    }
    const double mean = outside.sum / count;
    lines.push_back(fmt::format("  imbalance: {} is outside MPI {:.0f}% longer than the mean",
                                recordings.name_of(outside.slowest),
                                std::max(percent(outside.most - mean, mean), 0.0)));
}

void add_traffic(Words& lines, const Recordings& recordings) {
    struct Pair : formats::launcher::Traffic {
        uint32_t from;
    };
    std::vector<Pair> pairs;
    formats::launcher::Traffic all;
    for (const auto& [process, rank] : recordings.ranks) {
        for (const auto& sent : rank.summary.sent) {
            pairs.push_back({sent, process});
            all.messages += sent.messages;
            all.bytes += sent.bytes;
        }
    }
    auto add = [&](const std::string& label, const formats::launcher::Traffic& traffic) {
        lines.push_back(
            fmt::format("  {:26} {:10} {:>16}", label, traffic.messages, size_text(traffic.bytes)));
    };
    lines.push_back(fmt::format("  {:26} {:>10} {:>16}", "between ranks", "messages", "size"));
    add("all", all);
    std::ranges::stable_sort(pairs, std::greater{}, &Pair::bytes);
    pairs.resize(std::min(pairs.size(), most_rows));
    for (const Pair& pair : pairs) {
        add(fmt::format("  {} to {}", recordings.name_of(pair.from),
                        recordings.name_of(static_cast<uint32_t>(pair.to))),
            pair);
    }
}

} // namespace

Words profile_table(const Recordings& recordings) {
    Words lines{"profile, from MPI_Init to MPI_Finalize"};
    add_times(lines, recordings);
    add_traffic(lines, recordings);
    return lines;
}

} // namespace barempi::host
