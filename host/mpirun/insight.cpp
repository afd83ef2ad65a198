#include "host/mpirun/insight.h"

#include "host/common/draft_file.h"
#include "host/mpirun/profile.h"
#include "host/mpirun/trace.h"

namespace barempi::host {

Insight::Insight(const Options& options) : profile_(options.profile), trace_(options.trace_file) {
    if (trace_) { // A draft that stayed for the whole job would outlast an mpirun that is killed.
        const DraftFile trial(*trace_, 0666);
    }
}

Words Insight::conclude(const Recordings& recordings) {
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
                                        dropped, wire::launcher::most_events));
        }
    }
    return lines;
}

} // namespace barempi::host
