// barempi: looks after nodes.
#include "host/barempi/commands.h"
#include "host/common/flags.h"

namespace barempi::host {
namespace {

int dispatch(const Words& words) {
    Flags flags("barempi", "COMMAND [FLAGS]",
                "Looks after BareMPI nodes. Each command has its own --help.\n\n"
                "  up       Boot nodes in QEMU, and keep them running\n"
                "  status   Ask nodes what they are and what they are doing");
    const auto rest = flags.parse(words);
    if (!rest) {
        return 0;
    }
    if (rest->empty()) {
        throw Problem(status::usage, "name a command, up or status; see barempi --help");
    }
    const Words arguments(rest->begin() + 1, rest->end());
    if (rest->front() == "up") {
        return up_command(arguments);
    }
    if (rest->front() == "status") {
        return status_command(arguments);
    }
    throw Problem(status::usage, "unknown command \"{}\"; see barempi --help", rest->front());
}

} // namespace
} // namespace barempi::host

int main(int argc, char** argv) {
    return barempi::host::run_command("barempi", argc, argv, barempi::host::dispatch);
}
