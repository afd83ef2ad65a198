// A process's descriptors. A file on the host has its offset there, so duplicates share it.
#pragma once

#include "libformats/files.h"
#include "liblinux/linux.h"

namespace barempi::liblinux {

struct Descriptor {
    enum class Kind : uint8_t { closed, input, output, error, null, zero, random, host };

    Kind kind = Kind::closed;
    bool close_on_exec = false;
    int32_t file = -1; ///< The number by which mpirun knows the file.
    int flags = 0;     ///< As F_GETFL gives them.

    explicit operator bool() const { return kind != Kind::closed; }
    bool is_host() const { return kind == Kind::host; }
    bool is_stream() const {
        return kind == Kind::input || kind == Kind::output || kind == Kind::error;
    }
};

constexpr int most_descriptors = 1024;

Descriptor descriptor_at(int number);
/// Gives a descriptor the lowest free number from `lowest` on. If there is none, it closes the file
/// and returns -EMFILE.
int64_t add_descriptor(Descriptor descriptor, int lowest = 0);
/// Replaces whatever has that number, and returns the result of closing that.
int64_t set_descriptor(int number, Descriptor descriptor);

/// Reads at `offset`, or at the file's current position if that is -1.
int64_t read_from(const Descriptor& descriptor, MutableBytes out, int64_t offset);
/// Fills a `struct stat` of this machine.
int64_t describe(const Descriptor& descriptor, void* out);
int64_t describe_on_host(const formats::FileRequest& request, Bytes path, void* out);
int64_t portable_flags(int flags);

} // namespace barempi::liblinux
