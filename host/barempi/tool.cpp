#include "host/barempi/tool.h"

#include "host/common/problem.h"

namespace barempi::host {

void run_tool(posix::Command command, std::string_view packages, Bytes input) {
    const std::string& tool = command.arguments[0];
    const auto path = posix::find_command(tool);
    if (!path) {
        throw Problem(status::failed, "{} is not on the PATH; install it (apt install {})", tool,
                      packages);
    }
    const posix::Descriptor content = posix::memory_file("content", input);
    posix::Pipe errors = posix::make_pipe();
    command.path = *path;
    command.streams = {content.get(), errors.write.get(), errors.write.get()};
    const posix::Child child(command);
    errors.write.close();
    const auto complaint = posix::read_all(errors.read.get());
    pollfd ended{child.descriptor(), POLLIN, 0};
    while (!child.exit_status()) {
        posix::wait_for({&ended, 1}, never);
    }
    if (child.exit_status()->signalled || child.exit_status()->code != 0) {
        const std::string_view text = as_text(complaint);
        throw Problem(status::failed, "{} has failed: {}", tool, text.substr(0, text.find('\n')));
    }
}

} // namespace barempi::host
