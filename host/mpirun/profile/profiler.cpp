#include "host/mpirun/profile/profiler.h"

#include "host/common/draft_file.h"
#include "host/mpirun/profile/table.h"
#include "host/mpirun/profile/trace.h"

#include <set>

namespace barempi::host {

namespace {

/// Says which calls were under way when the job ended, each with how many ranks were in it.
Words describe_cut(const Recordings& recordings) {
    std::map<std::string, std::vector<uint32_t>> ranks_in;
    size_t count = 0;
    for (const auto& [process, rank] : recordings.ranks) {
        count += rank.is_cut_short ? 1 : 0;
        for (const std::string& call : std::set(rank.open_calls.begin(), rank.open_calls.end())) {
            ranks_in[call].push_back(process);
        }
    }
    Words lines;
    if (count > 0) {
        lines.push_back(
            fmt::format("{} of the {} ranks did not reach MPI_Finalize, and count up to their end",
                        count, recordings.names.size()));
    }
    for (const auto& [call, ranks] : ranks_in) {
        lines.push_back(
            fmt::format("  {} was under way in {}{}", call, recordings.name_of(ranks[0]),
                        ranks.size() > 1 ? fmt::format(" and {} more", ranks.size() - 1) : ""));
    }
    return lines;
}

} // namespace

Profiler::Profiler(bool profile, std::optional<std::string> trace_file,
                   std::optional<std::string> flame_file)
    : profile_(profile), trace_(std::move(trace_file)), flame_(std::move(flame_file)) {
    // This only tests that the files can be written. A draft that stayed for the whole job would be
    // left behind if mpirun were killed.
    for (const auto& file : {trace_, flame_}) {
        if (file) {
            const DraftFile trial(*file, 0666);
        }
    }
}

Words Profiler::conclude(const Recordings& recordings) {
    Words lines = conclude_calls(recordings);
    if (profile_ && !stacks.is_empty()) {
        std::ranges::move(stacks.table(), std::back_inserter(lines));
    }
    if (flame_ && !stacks.is_empty()) {
        write_text_file(*flame_, stacks.folded());
    } else if (flame_ && !recordings.names.empty()) {
        lines.emplace_back(
            "there are no stacks for --flame, since the job ended before the first sample");
    }
    return lines;
}

Words Profiler::conclude_calls(const Recordings& recordings) {
    if ((!profile_ && !trace_) || recordings.names.empty()) {
        return {};
    }
    const char* product = !trace_    ? "profile of MPI calls"
                          : profile_ ? "profile or trace"
                                     : "trace";
    if (recordings.ranks.empty()) {
        return {fmt::format("there is no {}, since no rank reached MPI_Finalize", product)};
    }
    Words lines = profile_ ? profile_table(recordings) : Words{};
    std::ranges::move(describe_cut(recordings), std::back_inserter(lines));
    if (const size_t missing = recordings.names.size() - recordings.ranks.size(); missing > 0) {
        lines.push_back(fmt::format("{} of the {} ranks did not reach MPI_Finalize, and left no {}",
                                    missing, recordings.names.size(), product));
    }
    if (trace_) {
        DraftFile file(*trace_, 0666);
        write_trace(recordings, file);
        file.commit();
        uint64_t dropped = 0;
        for (const auto& [process, rank] : recordings.ranks) {
            dropped += rank.summary.dropped;
        }
        if (dropped > 0) {
            lines.push_back(fmt::format("the trace lacks {} events, since a rank keeps only its "
                                        "first {}; it shows where, as \"dropped\"",
                                        dropped, formats::launcher::most_events));
        }
    }
    return lines;
}

} // namespace barempi::host
