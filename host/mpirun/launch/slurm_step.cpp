#include "host/mpirun/launch/slurm_step.h"

#include "host/common/installation.h"
#include "host/common/slurm.h"
#include "libposix/udp_socket.h"

#include <cstring>
#include <sstream>
#include <unistd.h>

namespace barempi::host {

std::vector<unsigned> parse_slurm_counts(std::string_view text) {
    std::vector<unsigned> counts;
    std::istringstream entries{std::string(text)};
    for (std::string entry; std::getline(entries, entry, ',');) {
        const size_t repeat = entry.ends_with(')') ? entry.find("(x") : std::string::npos;
        const unsigned times =
            repeat == std::string::npos
                ? 1
                : parse_number(entry.substr(repeat + 2, entry.size() - repeat - 3), 1, UINT16_MAX);
        counts.insert(counts.end(), times, parse_number(entry.substr(0, repeat), 0, UINT16_MAX));
        if (counts.size() > wire::max_nodes) {
            throw Problem(status::usage, "there are more than 256 nodes, the limit for a job");
        }
    }
    return counts;
}

bool SlurmStep::is_in_allocation() {
    return slurm::variable("JOB_ID") && slurm::variable("TASKS_PER_NODE");
}

SlurmStep::SlurmStep(const Words& flags, const posix::Descriptor& signals)
    : is_native_(std::ranges::count(flags, "--native") != 0) {
    const auto key = wire::random_value<wire::Key>();
    try {
        for (const unsigned tasks : parse_slurm_counts(*slurm::variable("TASKS_PER_NODE"))) {
            nodes_.push_back({.key = key,
                              .slots = std::min(tasks, formats::most_ranks_per_node),
                              .is_booting = true});
        }
    } catch (const Problem& problem) {
        throw Problem(status::usage, "SLURM_TASKS_PER_NODE: {}", problem.what());
    }
    const auto srun = posix::find_command("srun");
    if (!srun) {
        throw Problem(status::failed, "this is a Slurm job, but srun is not on the PATH; give "
                                      "--nodes 1 to run on this machine alone");
    }
    const std::string count = std::to_string(nodes_.size());
    posix::Pipe input = posix::make_pipe();
    posix::Pipe output = posix::make_pipe();
    posix::Command command{
        .path = *srun,
        .arguments = {"srun", "--job-name=barempi", "--nodes=" + count, "--ntasks=" + count,
                      "--ntasks-per-node=1", "--whole", "--overlap", "--cpu-bind=none",
                      "--mpi=none", "--export=ALL", "--input=all", "--label", "--kill-on-bad-exit",
                      installation::prefix() / "bin/barempi", "slurm-node"},
        .streams = {input.read.get(), output.write.get(), output.write.get()}};
    command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
    posix::write_all(input.write.get(), text_bytes(key.to_text()));
    srun_.emplace(command);
    output.write.close();
    lifeline_ = std::move(input.write);
    news_ = std::move(output.read);
    posix::set_nonblocking(news_);

    while (std::ranges::any_of(nodes_, &std::string::empty, &NodeTarget::name)) {
        std::array<pollfd, 2> sources{{{news_.get(), POLLIN, 0}, {signals.get(), POLLIN, 0}}};
        posix::wait_for(sources, never);
        if (const int signal = posix::take_signal(signals); signal != 0) {
            throw Problem(status::signalled + signal, "stopped waiting for srun on SIG{}",
                          sigabbrev_np(signal));
        }
        if (const auto losses = read_news(); !losses.empty()) {
            throw Problem(status::failed, "{}", losses[0].why);
        }
    }
}

SlurmStep::~SlurmStep() {
    lifeline_.close();
    pollfd ended{srun_->descriptor(), POLLIN, 0};
    posix::wait_for({&ended, 1}, posix::now() + 5 * second);
}

std::vector<SlurmStep::Loss> SlurmStep::read_news() {
    std::array<char, 4 * kib> buffer{};
    const ssize_t size = read(news_.get(), buffer.data(), buffer.size());
    unfinished_.append(buffer.data(), std::max<ssize_t>(size, 0));
    std::vector<Loss> losses;
    for (size_t end = 0; (end = unfinished_.find('\n')) != std::string::npos;
         unfinished_.erase(0, end + 1)) {
        take_line(std::string_view(unfinished_).substr(0, end), losses);
    }
    if (size == 0) {
        news_.close();
        for (size_t node = 0; node < nodes_.size(); node++) {
            losses.push_back(
                {node, "srun has ended: " +
                           (first_complaint_.empty() ? "it gave no reason" : first_complaint_)});
        }
    }
    return losses;
}

/// srun puts the task's number and a colon before each line but its own.
void SlurmStep::take_line(std::string_view line, std::vector<Loss>& losses) {
    std::istringstream words{std::string(line)};
    size_t task = 0;
    std::string colon;
    std::string kind;
    const bool is_of_task = words >> task >> colon >> kind && task < nodes_.size();
    std::string name;
    std::string ip;
    uint16_t port = 0;
    if (is_of_task && kind == slurm::ready && words >> name >> ip >> port) {
        nodes_[task].name = name;
        nodes_[task].address = {posix::resolve(ip), port};
    } else if (int number = 0; is_of_task && kind == slurm::signal && words >> number) {
        // Slurm signals every process of every task, and so native ranks too.
        if (task == 0 && std::ranges::count(wire::Signal::allowed, number) != 0) {
            signals_.push_back({.number = number, .is_delivered = is_native_});
        }
    } else if (std::string why;
               is_of_task && kind == slurm::lost && getline(words >> std::ws, why)) {
        losses.push_back({task, why});
    } else if (first_complaint_.empty() && line.find("arning:") == std::string_view::npos) {
        first_complaint_ = line;
    }
}

} // namespace barempi::host
