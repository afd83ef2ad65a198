// mpirun: prepares a job, has the Runner run it, and ends with its verdict.
#include "host/mpirun/launch/find_program.h"
#include "host/mpirun/runner.h"

#include <csignal>
#include <fmt/format.h>
#include <unistd.h>

namespace barempi::host {
namespace {

std::string discard_notice(const Words& files) {
    const std::string others =
        files.size() > 1 ? fmt::format(" and {} more", files.size() - 1) : "";
    return fmt::format("threw away {:?}{}, which the job left in a /tmp of its own; "
                       "--share /tmp gives it the host's",
                       files[0], others);
}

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
                   bool hurried, Nanoseconds timeout_at, const char* timeout_source) {
    OutputWriter& writer = terminal.writer();
    const Nanoseconds deadline =
        hurried ? posix::now() + 200 * millisecond : std::max(timeout_at, posix::now() + second);
    if (await_reader(writer, signals, deadline, [&] { return writer.backlog(); })) {
        return;
    }
    if (!hurried) {
        terminal.notice(fmt::format(
            "dropped the rest of the output, which was not read within the {}", timeout_source));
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
    Profiler profiler(options->profile, options->trace_file, options->flame_file);
    Debugger::check(options->debug, options->job);
    Terminal terminal(options->output);
    LinuxHost host(terminal, options->shares, software);
    for (const std::string& line : options->notices) {
        terminal.notice(line);
    }
    std::optional<Runner> runner(std::in_place, *options, software, signals, terminal, host,
                                 profiler.stacks);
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
    finish_output(terminal, signals, verdict, hurried, timeout_at, options->timeout.source);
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
