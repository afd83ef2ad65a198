#include "host/mpirun/runner.h"

#include "host/mpirun/profile/salvage.h"

#include <csignal>
#include <cstring>
#include <unistd.h>

namespace barempi::host {
namespace {

/// Reading the terminal from the background would suspend us, and with us the whole job.
bool may_read_input() {
    const pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground < 0 || foreground == getpgrp();
}

} // namespace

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

Runner::Runner(const Options& options, const Software& software, const posix::Descriptor& signals,
               Terminal& terminal, LinuxHost& host, StackProfile& stacks)
    : signals_(signals), terminal_(terminal), host_(host), files_(host.files()), stacks_(stacks),
      nodes_(options.job, options.nodes, signals), socket_({nodes_.own_ip, 0}),
      coordinator_(complete(options.job), socket_, host, posix::now()),
      debugger_(options.debug, software, coordinator_, host, std::bind_front(&Runner::ask, this)),
      is_profiled_(options.job.samples || options.trace_file), timeout_(options.timeout),
      timeout_at_(timeout_.length == 0 ? never : posix::now() + timeout_.length) {
    if (std::ranges::any_of(nodes_.nodes, &JobNode::is_native)) {
        files_.forbid_read_ahead();
    }
    if (nodes_.is_emulated && !options.job.is_quiet && isatty(STDERR_FILENO) != 0) {
        terminal.notice("the node is emulated (no KVM), and so slow; --native runs at full speed");
    }
}

Verdict Runner::run() {
    // Unwinding later disturbs a short job less, if its node is emulated on this host.
    constexpr size_t most_waiting_samples = 2000;
    for (;;) {
        debugger_.serve();
        coordinator_.has_halted_rank = debugger_.has_halted_rank();
        if (coordinator_.is_held() && (!debugger_.needs_job() || was_signalled_)) {
            collect_recordings();
            coordinator_.release(posix::now());
        }
        if (coordinator_.news.samples.size() > most_waiting_samples) {
            unwind_samples();
        }
        const bool was_held = coordinator_.is_held();
        const Nanoseconds deadline = step();
        if ((coordinator_.is_done() && (!debugger_.has_gdb() || was_signalled_)) ||
            signals_seen_ > 1) {
            unwind_samples();
            if (recordings_.names.empty()) {
                recordings_ = coordinator_.take_recordings();
            }
            return debugger_.complete(coordinator_.verdict());
        }
        const bool has_work = debugger_.has_news() || coordinator_.is_held() != was_held;
        wait_and_take(has_work   ? 0
                      : was_held ? std::min(deadline, posix::now() + second)
                                 : deadline,
                      true);
    }
}

/// Returns when to call again. The time in which a rank is halted does not count for --timeout.
Nanoseconds Runner::step() {
    const Nanoseconds now = posix::now();
    const Nanoseconds spent = now - std::exchange(last_step_, now);
    timeout_at_ += timeout_at_ != never && coordinator_.has_halted_rank ? spent : 0;
    if (now >= timeout_at_ && !std::exchange(has_timed_out_, true)) {
        coordinator_.fail_and_show(
            {status::timed_out,
             {fmt::format("the job has run for the {:g} s of its {}",
                          static_cast<double>(timeout_.length) / second, timeout_.source)}},
            now);
    }
    return std::min(
        {coordinator_.step(now), terminal_.step(now), has_timed_out_ ? never : timeout_at_});
}

/// It runs the main loop until the answer is there, so its callers can be straight-line code.
wire::DebugAnswer Runner::ask(wire::Debug request) {
    const uint16_t node = coordinator_.plan()->processes()[request.rank].node;
    const auto may_answer = [&] {
        return coordinator_.can_debug(request.rank) && !unresponsive_.contains(node) &&
               signals_seen_ <= 1;
    };
    if (may_answer()) {
        request.serial = ++requests_;
        coordinator_.debug(request);
    }
    const Nanoseconds start = posix::now();
    while (may_answer()) {
        if (const auto answer = std::exchange(coordinator_.news.answer, std::nullopt);
            answer && answer->serial == request.serial) {
            return *answer;
        }
        const Nanoseconds end = start + (was_signalled_ ? 1 : 20) * second;
        if (posix::now() >= end) {
            unresponsive_.insert(node);
        }
        coordinator_.has_halted_rank = debugger_.has_halted_rank();
        wait_and_take(std::min(step(), end), false);
    }
    return {};
}

void Runner::collect_recordings() {
    recordings_ = coordinator_.take_recordings();
    const auto& processes = coordinator_.plan()->processes();
    for (uint32_t process = 0; is_profiled_ && process < processes.size(); process++) {
        if (!processes[process].has_ended ||
            processes[process].last_phase != formats::Phase::finalized) {
            salvage_recording({std::bind_front(&Runner::ask, this), process},
                              processes[process].node, recordings_);
        }
    }
}

void Runner::unwind_samples() {
    for (const wire::Sample& sample : std::exchange(coordinator_.news.samples, {})) {
        const Origin& origin = *coordinator_.plan()->processes()[sample.rank].origin;
        stacks_.add(host_.unwind(origin, sample.thread), sample.weight);
    }
}

JobSpec Runner::complete(JobSpec job) const {
    job.nodes = nodes_.nodes;
    if (!std::ranges::all_of(job.nodes, &JobNode::is_private)) {
        job.owner = LinuxHost::owner();
    }
    return job;
}

void Runner::wait_and_take(Nanoseconds deadline, bool serves_gdb) {
    enum : size_t { network, signal, writer, files, input, slurm, first_console };
    if (coordinator_.wants_input() && debugger_.has_gdb()) { // The input is gdb's.
        coordinator_.give_input({});
        deadline = 0;
    }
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
    for (const int descriptor : debugger_.descriptors()) {
        sources.push_back({serves_gdb ? descriptor : -1, POLLIN, 0});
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

void Runner::take_console(LocalNode& node, size_t index, Nanoseconds now) {
    if (const auto why = node.read_trouble()) {
        coordinator_.lose_node(index, *why, now);
        return;
    }
    for (const std::string& line : node.take_complaints()) {
        terminal_.notice(line);
    }
}

void Runner::take_signal(const wire::Signal& signal, Nanoseconds now) {
    const int number = signal.number;
    // Slurm may send a signal both to the nodes and here.
    const Nanoseconds before = std::exchange(last_signal_at_[number], now);
    if (number == 0 || (number == SIGINT && debugger_.has_gdb()) || // Ctrl-C is gdb's too.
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

void Runner::end_on_signal(const wire::Signal& signal, Nanoseconds now) {
    const int number = signal.number;
    const Verdict verdict{status::signalled + number,
                          {fmt::format("ended the job on SIG{}", sigabbrev_np(number))}};
    if (std::exchange(was_signalled_, true) || number == SIGHUP ||
        !coordinator_.begin_grace(signal, verdict, now)) {
        signals_seen_++;
        coordinator_.interrupt(verdict, now);
    }
}

void Runner::take_file_news() {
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

void Runner::take_input() {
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

} // namespace barempi::host
