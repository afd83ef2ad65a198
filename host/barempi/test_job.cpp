#include "host/barempi/test_job.h"

#include "host/common/board.h"
#include "host/common/installation.h"
#include "host/common/problem.h"

#include <sstream>
#include <unistd.h>

namespace barempi::host {

TestJob::TestJob(std::span<const Survey::Answer> nodes, const std::string& key_file,
                 Nanoseconds duration) {
    const bool is_pair = nodes.size() > 1;
    posix::Pipe pipe = posix::make_pipe();
    posix::Command command{.path = installation::prefix() / "bin/mpirun",
                           .arguments = {"mpirun", "-q", "-genvnone", "--timeout",
                                         std::to_string(2 * duration / second + 90)},
                           .streams = {-1, pipe.write.get(), pipe.write.get()}};
    Words& words = command.arguments;
    if (!key_file.empty()) {
        words.insert(words.end(), {"--key", key_file});
    }
    for (const Survey::Answer& node : nodes) {
        const UdpAddress address = node.node.target().address;
        const std::string entry = fmt::format("{} port={}\n", ip_text(address.ip), address.port);
        command.inherited.push_back(
            hostfiles_.emplace_back(posix::memory_file("hostfile", text_bytes(entry))).get());
        words.insert(words.end(),
                     {"--hostfile", fmt::format("/proc/self/fd/{}", command.inherited.back()), "-n",
                      std::to_string(is_pair ? 1 : node.facts->cores),
                      Board::named(node.facts->board).files() / "selftest",
                      is_pair ? "network" : "node",
                      std::to_string(static_cast<double>(duration) / second), ":"});
    }
    words.pop_back();
    mpirun_.emplace(command);
    output_ = std::move(pipe.read);
}

void TestJob::finish(std::list<TestJob>& jobs) {
    while (std::ranges::any_of(jobs,
                               [](const TestJob& job) { return static_cast<bool>(job.output_); })) {
        std::vector<pollfd> outputs;
        for (const TestJob& job : jobs) {
            outputs.push_back({job.output_.get(), POLLIN, 0});
        }
        posix::wait_for(outputs, never);
        for (size_t index = 0; TestJob & job : jobs) {
            if (outputs[index++].revents != 0) {
                job.read();
            }
        }
    }
}

/// The first line that is no figure is mpirun's report of a failure.
void TestJob::read() {
    std::array<char, 4 * kib> text{};
    const ssize_t size = ::read(output_.get(), text.data(), text.size());
    unfinished_.append(text.data(), std::max<ssize_t>(size, 0));
    for (size_t end = 0; (end = unfinished_.find('\n')) != std::string::npos;
         unfinished_.erase(0, end + 1)) {
        std::istringstream line(unfinished_.substr(0, end));
        std::string name;
        if (double value = 0; line >> name >> value && line.eof()) {
            figures_[name] = {value, posix::now()};
        } else if (trouble_.empty()) {
            trouble_ = line.str().substr(name == "mpirun:" ? name.size() + 1 : 0);
        }
    }
    if (size <= 0) {
        output_.close();
        trouble_ = trouble_.empty() && !figures_.contains("done")
                       ? "the test has not come to its end"
                       : trouble_;
    }
}

} // namespace barempi::host
