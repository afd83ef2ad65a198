// A node on each machine of the Slurm allocation that mpirun runs in, through one srun.
#pragma once

#include "host/common/node_link.h"
#include "host/common/problem.h"
#include "libposix/child.h"

namespace barempi::host {

/// Parses Slurm's list of a count for each machine, such as "2(x3),1". Throws a Problem.
std::vector<unsigned> parse_slurm_counts(std::string_view text);

class SlurmStep {
  public:
    static bool is_in_allocation();

    /// `flags` are those of `barempi slurm-node`. It returns once every node has started, and
    /// throws a Problem if one cannot or a signal comes first.
    SlurmStep(const Words& flags, const posix::Descriptor& signals);
    /// Gives srun a moment to end in order, so that Slurm books the step as completed.
    ~SlurmStep();

    const std::vector<NodeTarget>& nodes() const { return nodes_; }

    struct Loss {
        size_t node;
        std::string why;
    };

    /// When this is readable, call `read_news`.
    int descriptor() const { return news_.get(); }
    std::vector<Loss> read_news();
    /// The signals that Slurm has sent to the step, of which `read_news` has heard.
    std::vector<wire::Signal> take_signals() { return std::exchange(signals_, {}); }

  private:
    void take_line(std::string_view line, std::vector<Loss>& losses);

    bool is_native_;
    std::vector<NodeTarget> nodes_;
    std::optional<posix::Child> srun_;
    posix::Descriptor lifeline_;
    posix::Descriptor news_;
    std::vector<wire::Signal> signals_;
    std::string unfinished_;
    std::string first_complaint_;
};

} // namespace barempi::host
