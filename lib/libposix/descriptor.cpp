#include "libposix/descriptor.h"

#include <array>
#include <csignal>
#include <ctime>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>

namespace barempi::posix {

void fail(const std::string& what) {
    throw std::system_error(errno, std::generic_category(), what);
}

void Descriptor::close() {
    if (number_ >= 0) {
        ::close(std::exchange(number_, -1));
    }
}

Pipe make_pipe() {
    std::array<int, 2> ends{};
    check(pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void set_nonblocking(const Descriptor& descriptor) {
    check(fcntl(descriptor.get(), F_SETFL, fcntl(descriptor.get(), F_GETFL) | O_NONBLOCK), "fcntl");
}

Descriptor memory_file(const char* label, Bytes content) {
    Descriptor file(check(memfd_create(label, MFD_CLOEXEC), "cannot make a file in memory"));
    if (!write_all(file.get(), content) || lseek(file.get(), 0, SEEK_SET) != 0) {
        fail("cannot fill a file in memory");
    }
    return file;
}

bool write_all(int descriptor, Bytes bytes) {
    while (!bytes.empty()) {
        const ssize_t written = write(descriptor, bytes.data(), bytes.size());
        if (written >= 0) {
            bytes = bytes.subspan(written);
        } else if (errno == EAGAIN) {
            pollfd writable{descriptor, POLLOUT, 0};
            poll(&writable, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

std::vector<std::byte> read_all(int descriptor, size_t limit) {
    struct stat status {};
    fstat(descriptor, &status);
    std::vector<std::byte> content(std::min<size_t>(status.st_size + 4 * kib, limit));
    size_t size = 0;
    while (size < limit) {
        if (size == content.size()) {
            content.resize(std::min(2 * size, limit));
        }
        const ssize_t got = read(descriptor, content.data() + size, content.size() - size);
        if (got == 0) {
            break;
        }
        size += errno == EINTR && got < 0 ? 0 : check(got, "cannot read");
    }
    content.resize(size);
    return content;
}

std::vector<std::byte> read_file(const std::string& path, size_t limit) {
    try {
        const Descriptor file(check(open(path.c_str(), O_RDONLY | O_CLOEXEC), "open"));
        return read_all(file.get(), limit);
    } catch (const std::system_error& error) {
        throw std::system_error(error.code(), "cannot read " + path);
    }
}

bool outputs_are_one() {
    struct stat output {};
    struct stat error {};
    return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
           output.st_dev == error.st_dev && output.st_ino == error.st_ino;
}

Descriptor watch_signals(std::initializer_list<int> signals) {
    sigset_t set;
    sigemptyset(&set);
    for (int signal : signals) {
        // A signal that our parent had us ignore, as nohup does, stays ignored.
        struct sigaction action {};
        sigaction(signal, nullptr, &action);
        if (action.sa_handler != SIG_IGN) {
            sigaddset(&set, signal);
        }
    }
    pthread_sigmask(SIG_BLOCK, &set, nullptr);
    return Descriptor(check(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd"));
}

int take_signal(const Descriptor& signals) {
    signalfd_siginfo info{};
    return read(signals.get(), &info, sizeof info) > 0 ? static_cast<int>(info.ssi_signo) : 0;
}

Nanoseconds now() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * second + time.tv_nsec;
}

void wait_for(std::span<pollfd> descriptors, Nanoseconds deadline) {
    const Nanoseconds left = deadline - std::min(deadline, now());
    const timespec timeout{static_cast<time_t>(left / second), static_cast<long>(left % second)};
    if (ppoll(descriptors.data(), descriptors.size(), deadline == never ? nullptr : &timeout,
              nullptr) < 0 &&
        errno != EINTR) {
        fail("poll");
    }
}

} // namespace barempi::posix
