// What the end of a rank, or a node's refusal, means for the job: in words, and as an exit status.
#pragma once

#include "host/mpirun/launch/job_spec.h"

namespace barempi::host {

struct Verdict {
    int status = 0;
    Words lines{};        ///< What to tell the user.
    bool ends_job = true; ///< The other ranks could be left waiting, so they are stopped.
};

struct Failure {
    int status;
    std::string what; ///< The text after the rank's name, with its own leading space or colon.
    bool ends_job = true;
};

/// Returns how a rank has failed, or nothing if it has ended well.
std::optional<Failure> failure_of(const wire::RankEnded& rank);
/// What the node has refused the rank, which may be why it failed.
Words refusals_of(const wire::RankEnded& rank, const JobNode& node);
Verdict judge(const wire::Failed& failure, const JobNode& node, const wire::Welcome& facts,
              const JobSpec& job);

} // namespace barempi::host
