// Owned file descriptors, and Linux's errors as exceptions: for the programs that run on the host.
#pragma once

#include "libbase/bytes.h"
#include "libbase/time.h"

#include <poll.h>
#include <string>
#include <utility>
#include <vector>

namespace barempi::posix {

/// Throws std::system_error for `errno`.
[[noreturn]] void fail(const std::string& what);

template <typename Number> Number check(Number result, const char* what) {
    if (result < 0) {
        fail(what);
    }
    return result;
}

class Descriptor {
  public:
    Descriptor() = default;
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor() { close(); }

    int get() const { return number_; }
    explicit operator bool() const { return number_ >= 0; }
    void close();
    /// Gives up the descriptor, for a caller that wants to see the result of closing it.
    int release() { return std::exchange(number_, -1); }

  private:
    int number_ = -1;
};

// No descriptor made here is inherited by a program unless `Command` says so.

struct Pipe {
    Descriptor read;
    Descriptor write;
};

Pipe make_pipe();
void set_nonblocking(const Descriptor& descriptor);
/// A file that has no name, and so leaves nothing behind.
Descriptor memory_file(const char* label, Bytes content = {});

/// Returns false, with `errno` set, on an error. It waits even for a descriptor that does not
/// block.
bool write_all(int descriptor, Bytes bytes);
/// Stops after `limit` bytes.
std::vector<std::byte> read_all(int descriptor, size_t limit = SIZE_MAX);
std::vector<std::byte> read_file(const std::string& path, size_t limit = SIZE_MAX);

/// Our standard output and error go to the same terminal, pipe or file.
bool outputs_are_one();

/// Blocks these signals, and returns a descriptor from which `take_signal` reads them.
Descriptor watch_signals(std::initializer_list<int> signals);
/// Returns the next signal that has come, or 0.
int take_signal(const Descriptor& signals);

Nanoseconds now();
/// Waits until a descriptor is ready or the deadline passes. Negative ones are passed over.
void wait_for(std::span<pollfd> descriptors, Nanoseconds deadline);

} // namespace barempi::posix
