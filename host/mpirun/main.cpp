// mpirun: connects a job's Coordinator to sockets, signals, standard streams and private nodes.
#include "host/mpirun/coordinator.h"
#include "host/mpirun/launch/find_program.h"
#include "host/mpirun/linux_host.h"
#include "host/mpirun/options.h"
#include "host/mpirun/profile/profiler.h"

#include <csignal>
#include <cstring>
#include <fmt/format.h>
#include <unistd.h>

namespace barempi::host {
namespace {

/// Reading the terminal from the background would suspend us, and with us the whole job.
bool may_read_input() {
    const pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground < 0 || foreground == getpgrp();
}

Verdict output_failure(const OutputWriter& writer) {
    const int error = writer.error();
    if (const std::string file = writer.failed_file(); !file.empty()) {
        return {
            status::failed,
            {fmt::format("cannot write the job's output to {}: {}", file, std::strerror(error))}};
    }
    if (error == EPIPE) { // The reader has seen enough, as `head` does.
        return {status::signalled + SIGPIPE};
    }
    return {status::failed,
            {fmt::format("cannot write the job's output: {}", std::strerror(error))}};
}

std::string discard_notice(const Words& files) {
    const std::string others =
        files.size() > 1 ? fmt::format(" and {} more", files.size() - 1) : "";
    return fmt::format("threw away {:?}{}, which the job left in a /tmp of its own; "
                       "--share /tmp gives it the host's",
                       files[0], others);
}

class Runner {
  public:
    Runner(const Options& options, const posix::Descriptor& signals, Terminal& terminal,
           LinuxHost& host)
        : signals_(signals), terminal_(terminal), files_(host.files()),
          nodes_(options.job, options.nodes, signals), socket_({nodes_.own_ip, 0}),
          coordinator_(complete(options.job), socket_, host, posix::now()),
          timeout_(options.timeout), timeout_at_(timeout_ == 0 ? never : posix::now() + timeout_) {
        if (std::ranges::any_of(nodes_.nodes, &JobNode::is_native)) {
            files_.forbid_read_ahead();
        }
        if (nodes_.is_emulated && !options.job.is_quiet && isatty(STDERR_FILENO) != 0) {
            terminal.notice(
                "the node is emulated (no KVM), and so slow; --native runs at full speed");
        }
    }

    Verdict run() {
        for (;;) {
            const Nanoseconds now = posix::now();
            if (now >= timeout_at_ && !std::exchange(has_timed_out_, true)) {
                coordinator_.fail_and_show(
                    {status::timed_out,
                     {fmt::format("the job has run for the {:g} s of its --timeout",
                                  static_cast<double>(timeout_) / second)}},
                    now);
            }
            const Nanoseconds deadline = std::min({coordinator_.step(now), terminal_.step(now),
                                                   has_timed_out_ ? never : timeout_at_});
            if (coordinator_.is_done() || signals_seen_ > 1) {
                return coordinator_.verdict();
            }
            wait_and_take(deadline);
        }
    }

    bool was_signalled() const { return was_signalled_; }
    Nanoseconds timeout_at() const { return timeout_at_; }
    Recordings take_recordings() { return coordinator_.take_recordings(); }

  private:
    JobSpec complete(JobSpec job) const {
        job.nodes = nodes_.nodes;
        if (!std::ranges::all_of(job.nodes, &JobNode::is_private)) {
            job.owner = LinuxHost::owner();
        }
        return job;
    }

    void wait_and_take(Nanoseconds deadline) {
        enum : size_t { network, signal, writer, files, input, slurm, first_console };
        const bool wants_input = coordinator_.wants_input() && may_read_input();
        std::vector<pollfd> sources{{socket_.descriptor(), POLLIN, 0},
                                    {signals_.get(), POLLIN, 0},
                                    {terminal_.writer().news(), POLLIN, 0},
                                    {files_.descriptor(), POLLIN, 0},
                                    {wants_input ? STDIN_FILENO : -1, POLLIN, 0},
                                    {nodes_.slurm ? nodes_.slurm->descriptor() : -1, POLLIN, 0}};
        for (const LocalNode& node : nodes_.started) {
            sources.push_back({node.console(), POLLIN, 0});
        }
        posix::wait_for(sources, deadline);

        const Nanoseconds now = posix::now();
        if (sources[input].revents != 0) {
            take_input();
        }
        for (size_t count = 0; sources[network].revents != 0 && count < 4 * wire::Link::window;
             count++) {
            const auto datagram = socket_.receive();
            if (!datagram) {
                break;
            }
            coordinator_.receive(datagram->payload, now);
        }
        if (sources[signal].revents != 0) {
            take_signal({posix::take_signal(signals_)}, now);
        }
        if (sources[writer].revents != 0) {
            terminal_.writer().take_news();
            if (terminal_.writer().error() != 0) {
                coordinator_.fail(output_failure(terminal_.writer()), now);
            }
        }
        if (sources[files].revents != 0) {
            take_file_news();
        }
        if (sources[slurm].revents != 0) {
            for (const auto& [node, why] : nodes_.slurm->read_news()) {
                coordinator_.lose_node(nodes_.started.size() + node, why, now);
            }
            for (const wire::Signal& each : nodes_.slurm->take_signals()) {
                take_signal(each, now);
            }
        }
        for (size_t index = 0; LocalNode & node : nodes_.started) {
            if (sources[first_console + index].revents != 0) {
                take_console(node, index, now);
            }
            index++;
        }
    }

    void take_console(LocalNode& node, size_t index, Nanoseconds now) {
        if (const auto why = node.read_trouble()) {
            coordinator_.lose_node(index, *why, now);
            return;
        }
        for (const std::string& line : node.take_complaints()) {
            terminal_.notice(line);
        }
    }

    void take_signal(const wire::Signal& signal, Nanoseconds now) {
        const int number = signal.number;
        // Slurm may send a signal both to the nodes and here.
        const Nanoseconds before = std::exchange(last_signal_at_[number], now);
        if (number == 0 ||
            (nodes_.slurm && before != 0 && now - before < second && number != SIGINT)) {
            return;
        }
        if (number == SIGQUIT) {
            coordinator_.show_ranks("the job goes on; this is where its ranks are", now);
        } else if (number == SIGUSR1 || number == SIGUSR2) {
            coordinator_.forward_signal(signal);
        } else if (number != SIGTERM || !coordinator_.is_in_grace()) { // `timeout` sends two.
            end_on_signal(signal, now);
        }
    }

    void end_on_signal(const wire::Signal& signal, Nanoseconds now) {
        const int number = signal.number;
        const Verdict verdict{status::signalled + number,
                              {fmt::format("ended the job on SIG{}", sigabbrev_np(number))}};
        if (std::exchange(was_signalled_, true) || number == SIGHUP ||
            !coordinator_.begin_grace(signal, verdict, now)) {
            signals_seen_++;
            coordinator_.interrupt(verdict, now);
        }
    }

    void take_file_news() {
        const FileService::News news = files_.take_news();
        for (const std::string& complaint : news.complaints) {
            terminal_.notice("a rank has asked for " + complaint);
        }
        for (const auto& [process, caller, reply] : news.replies) {
            coordinator_.reply({process, caller, reply.data, reply.is_lasting, reply.files});
        }
        for (const FileService::Frame& frame : news.frames) {
            coordinator_.send_file(frame.node, frame.data);
        }
    }

    void take_input() {
        std::vector<std::byte> data(wire::Send::largest);
        const ssize_t size = read(STDIN_FILENO, data.data(), data.size());
        if (size < 0 && (errno == EAGAIN || errno == EINTR)) {
            return;
        }
        if (size < 0) {
            terminal_.notice(fmt::format("cannot read standard input: {}", std::strerror(errno)));
        }
        coordinator_.give_input(std::span(data).first(std::max<ssize_t>(size, 0)));
    }

    const posix::Descriptor& signals_;
    Terminal& terminal_;
    FileService& files_;
    JobNodes nodes_;
    posix::UdpSocket socket_;
    Coordinator coordinator_;
    Nanoseconds timeout_;
    Nanoseconds timeout_at_;
    bool has_timed_out_ = false;
    bool was_signalled_ = false;
    int signals_seen_ = 0; // Those that end the job at once.
    std::map<int, Nanoseconds> last_signal_at_;
};

/// Waits until `backlog` returns 0, and returns whether that happened before the deadline. The
/// writer's thread may be stuck, so on a signal the process exits without joining it.
bool await_reader(OutputWriter& writer, const posix::Descriptor& signals, Nanoseconds deadline,
                  const std::function<size_t()>& backlog) {
    while (backlog() > 0 && posix::now() < deadline) {
        std::array<pollfd, 2> sources{{{signals.get(), POLLIN, 0}, {writer.news(), POLLIN, 0}}};
        posix::wait_for(sources, deadline);
        writer.take_news();
        if (const int signal = posix::take_signal(signals);
            signal == SIGINT || signal == SIGTERM || signal == SIGHUP) {
            _exit(status::signalled + signal);
        }
    }
    return backlog() == 0;
}

/// Waits for the reader to take the rest of the output, but hardly beyond the job's timeout. A job
/// that a signal ended waits only a moment, since a stuck reader may be the very reason for the
/// signal.
void finish_output(Terminal& terminal, const posix::Descriptor& signals, const Verdict& verdict,
                   bool hurried, Nanoseconds timeout_at) {
    OutputWriter& writer = terminal.writer();
    const Nanoseconds deadline =
        hurried ? posix::now() + 200 * millisecond : std::max(timeout_at, posix::now() + second);
    if (await_reader(writer, signals, deadline, [&] { return writer.backlog(); })) {
        return;
    }
    if (!hurried) {
        terminal.notice("dropped the rest of the output, which was not read within the --timeout");
        terminal.flush();
        await_reader(writer, signals, posix::now() + second,
                     [&] { return writer.backlog(STDERR_FILENO); });
    }
    _exit(verdict.status != 0 || hurried ? verdict.status : status::timed_out);
}

int run_job(const Words& words) {
    auto options = parse_options(words);
    if (!options) {
        return 0;
    }
    Software software(options->root);
    for (AppContext& app : options->job.apps) {
        find_program(app, software, !options->nodes.hosts.empty());
    }
    check_argument_size(options->job.apps);

    std::signal(SIGPIPE, SIG_IGN);
    const posix::Descriptor signals =
        posix::watch_signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2});
    Profiler profiler(options->profile, options->trace_file);
    Terminal terminal(options->output);
    LinuxHost host(terminal, options->shares, software);
    for (const std::string& line : options->notices) {
        terminal.notice(line);
    }
    std::optional<Runner> runner(std::in_place, *options, signals, terminal, host);
    Verdict verdict = runner->run();
    const bool hurried = runner->was_signalled();
    const Nanoseconds timeout_at = runner->timeout_at();
    const Recordings recordings = runner->take_recordings();
    runner.reset();

    if (const Words files = host.files().discard_tmp(); !files.empty()) {
        verdict.lines.push_back(discard_notice(files));
    }
    if (const auto hint = host.files().share_hint()) {
        verdict.lines.push_back(*hint);
    }
    try {
        std::ranges::copy(profiler.conclude(recordings), std::back_inserter(verdict.lines));
    } catch (const std::runtime_error& error) {
        verdict.lines.emplace_back(error.what());
        verdict.status = verdict.status != 0 ? verdict.status : status::failed;
    }
    terminal.flush();
    for (const std::string& line : verdict.lines) {
        terminal.notice(line);
    }
    terminal.flush();
    finish_output(terminal, signals, verdict, hurried, timeout_at);
    if (terminal.writer().error() != 0 && verdict.status == 0) {
        verdict = output_failure(terminal.writer());
        std::ranges::for_each(verdict.lines, [&](auto& line) { terminal.notice(line); });
        terminal.flush();
    }
    return verdict.status;
}

} // namespace
} // namespace barempi::host

int main(int argc, char** argv) {
    return barempi::host::run_command("mpirun", argc, argv, barempi::host::run_job);
}
