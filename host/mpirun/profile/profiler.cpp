#include "host/mpirun/profile/profiler.h"

#include "host/common/draft_file.h"
#include "host/mpirun/profile/table.h"
#include "host/mpirun/profile/trace.h"

namespace barempi::host {

Profiler::Profiler(bool profile, std::optional<std::string> trace_file)
    : profile_(profile), trace_(std::move(trace_file)) {
    // This only tests that the file can be written. A draft that stayed for the whole job would be
    // left behind if mpirun were killed.
    if (trace_) {
        const DraftFile trial(*trace_, 0666);
    }
}

Words Profiler::conclude(const Recordings& recordings) {
    if ((!profile_ && !trace_) || recordings.names.empty()) {
        return {};
    }
    const char* product = !trace_ ? "profile" : profile_ ? "profile or trace" : "trace";
    if (recordings.ranks.empty()) {
        return {fmt::format("there is no {}, since no rank reached MPI_Finalize", product)};
    }
    Words lines = profile_ ? profile_table(recordings) : Words{};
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
