#include "host/common/problem.h"

#include "libbase/printable.h"

#include <cstdio>
#include <fcntl.h>

namespace barempi::host {

int run_command(const char* name, int argc, char** argv,
                const std::function<int(const Words&)>& body) {
    // If a standard stream were closed, the next file that we open would take its place.
    for (int stream = 0; stream < 3; stream++) {
        if (fcntl(stream, F_GETFD) < 0) {
            open("/dev/null", O_RDWR);
        }
    }
    try {
        return body(Words(argv + 1, argv + argc));
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s: %s\n", name, printable(error.what()).c_str());
        const auto* problem = dynamic_cast<const Problem*>(&error);
        return problem ? problem->status() : status::failed;
    }
}

} // namespace barempi::host
