// The proxy as a Linux process, for `mpirun --native`, which starts it as
//
//   mpiproxy SOCKET CORES roomy|crowded apart|joined < key
//
// With a processor for each rank, ranks are pinned and spin. When crowded, they do neither.
// Joined, a rank's output and error share a pipe, which keeps them in order.
#include "libposix/udp_socket.h"
#include "server/mpiproxy/native/linux_client.h"
#include "server/mpiproxy/proxy.h"

#include <csignal>
#include <cstdio>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace barempi::proxy {
namespace {

Settings read_settings(bool crowded) {
    const auto key = wire::Key::from_text(as_text(posix::read_all(STDIN_FILENO)));
    if (!key) {
        throw std::runtime_error("standard input holds no key");
    }
    utsname system{};
    uname(&system);
    Settings settings{.key = *key, .name = system.nodename, .board = "native", .programs = {}};
    for (char** entry = environ; *entry; entry++) {
        settings.environment.emplace_back(*entry);
    }
    if (crowded) {
        settings.spin = 0;
        settings.binds_ranks = false;
    }
    return settings;
}

/// Each rank takes four descriptors here.
void allow_many_files() {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 1024));
    setrlimit(RLIMIT_NOFILE, &files);
}

[[noreturn]] void serve(int socket_number, unsigned cores, bool crowded, bool joined) {
    posix::UdpSocket socket{posix::Descriptor(socket_number)};
    fcntl(socket_number, F_SETFD, FD_CLOEXEC);
    LinuxClient core(cores, !crowded, joined);
    Proxy proxy(read_settings(crowded), core, socket);
    for (;;) {
        for (uint64_t count = 0; count < wire::Link::window; count++) {
            const auto datagram = socket.receive();
            if (!datagram) {
                break;
            }
            proxy.receive(datagram->from, datagram->payload, posix::now());
        }
        const Nanoseconds deadline = proxy.step(posix::now());
        core.pump();
        auto sleep = [&] { core.wait(socket.descriptor(), core.has_endings() ? 0 : deadline); };
        if (channel::Doorbell* bell = proxy.bell()) {
            bell->sleep_unless_pending(sleep);
        } else {
            sleep();
        }
    }
}

} // namespace
} // namespace barempi::proxy

int main(int argc, char** argv) {
    if (argc != 5) {
        std::fputs("mpiproxy: this is started by mpirun --native\n", stderr);
        return 2;
    }
    try {
        std::signal(SIGPIPE, SIG_IGN);
        barempi::proxy::allow_many_files();
        barempi::proxy::serve(std::stoi(argv[1]), std::stoi(argv[2]),
                              std::string_view(argv[3]) == "crowded",
                              std::string_view(argv[4]) == "joined");
    } catch (const std::exception& error) {
        std::fprintf(stderr, "mpiproxy: %s\n", error.what());
        return 1;
    }
}
