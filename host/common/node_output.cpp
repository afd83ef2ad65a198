#include "host/common/node_output.h"

#include "host/common/values.h"

#include <sys/epoll.h>
#include <unistd.h>

namespace barempi::host {
namespace {

constexpr size_t longest_line = 4 * kib;
constexpr size_t remembered = 2 * kib;
constexpr size_t most_complaints = 10;
constexpr std::string_view separator = "; ";

bool has(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

} // namespace

NodeOutput::NodeOutput(posix::Descriptor console, posix::Descriptor errors)
    : console_{std::move(console)}, errors_{std::move(errors)},
      either_(posix::check(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")) {
    for (const Stream* stream : {&console_, &errors_}) {
        posix::set_nonblocking(stream->pipe);
        epoll_event wanted{.events = EPOLLIN, .data = {}};
        posix::check(epoll_ctl(either_.get(), EPOLL_CTL_ADD, stream->pipe.get(), &wanted),
                     "epoll_ctl");
    }
}

Words NodeOutput::Stream::read_lines() {
    std::string text(longest_line, '\0');
    const ssize_t size = pipe ? read(pipe.get(), text.data(), text.size()) : -1;
    text.resize(std::max<ssize_t>(size, 0));
    std::erase(text, '\r');
    unfinished += text;
    if (size == 0) {
        pipe.close();
    }
    Words lines;
    for (size_t end = 0; (end = unfinished.find('\n')) != std::string::npos;
         unfinished.erase(0, end + 1)) {
        lines.push_back(unfinished.substr(0, end));
    }
    if (unfinished.size() >= (pipe ? longest_line : 1)) {
        lines.push_back(std::exchange(unfinished, {}));
    }
    return lines;
}

Words NodeOutput::read_lines() {
    Words lines = console_.read_lines();
    for (const std::string& line : errors_.read_lines()) {
        // QEMU says this of each frame that comes before a USB adapter is set up.
        if (!has(line, "Slirp: Failed to send packet")) {
            note_complaint(line);
            lines.push_back(line);
        }
    }
    for (const std::string& line : lines) {
        if (!line.empty()) {
            last_words_.append(last_words_.empty() ? "" : separator).append(line);
        }
    }
    last_words_.erase(0, last_words_.size() - std::min(last_words_.size(), remembered));
    if (!console_.pipe && !errors_.pipe) {
        either_.close();
    }
    return lines;
}

/// Once QEMU has reported an error, further lines are ignored, since they are a dump of the
/// registers.
void NodeOutput::note_complaint(const std::string& line) {
    const std::string lower = lower_case(line);
    if (error_ || line.empty() || has(lower, "warning") || has(lower, ": info: ")) {
        return;
    }
    if (has(lower, "error")) {
        error_ = line;
    } else if (complaints_.size() < most_complaints) {
        complaints_.push_back(line);
    }
}

} // namespace barempi::host
