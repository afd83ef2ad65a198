// A process's descriptors. A file on the host has its offset there, and any other has
// it in open_files.h, so duplicates share it.
#pragma once

#include "libformats/files.h"
#include "liblinux/linux.h"

namespace barempi::liblinux {

struct CachedFile {
    int32_t number = -1;
    uint32_t size = 0;
};

struct Descriptor {
    enum class Kind : uint8_t {
        closed,
        input,
        output,
        error,
        null,
        zero,
        random,
        host,
        cached,
        generated
    };

    Kind kind = Kind::closed;
    bool close_on_exec = false;
    int32_t file = -1; ///< The number by which mpirun knows the file.
    int flags = 0;     ///< As F_GETFL gives them.
    /// For a cached or a generated file, its place among the open files.
    int32_t open_file = -1;
    /// The cached file with the same content. For a host file, `as_cached_file` finds it.
    CachedFile twin{};

    explicit operator bool() const { return kind != Kind::closed; }
    bool is_host() const { return kind == Kind::host; }
    /// Whether mpirun knows it by the number in `file`.
    bool is_file() const { return kind == Kind::host || kind == Kind::cached; }
    bool has_open_file() const { return open_file >= 0; }
    bool is_stream() const {
        return kind == Kind::input || kind == Kind::output || kind == Kind::error;
    }
};

/// The bits of st_mode that give the type of a file.
namespace file_mode {
constexpr unsigned type = 0170000, folder = 0040000, regular = 0100000, link = 0120000;
} // namespace file_mode

constexpr int most_descriptors = 1024;

Descriptor descriptor_at(int number);
/// Gives a descriptor the lowest free number from `lowest` on. If there is none, it closes the file
/// and returns -EMFILE.
int64_t add_descriptor(Descriptor descriptor, int lowest = 0);
/// Replaces whatever has that number, and returns the result of closing that.
int64_t set_descriptor(int number, Descriptor descriptor);

/// Returns the cached file with the content of an open one, if there can be one.
std::optional<CachedFile> as_cached_file(int number);

/// Reads at `offset`, or at the file's current position if that is -1.
int64_t read_from(const Descriptor& descriptor, MutableBytes out, int64_t offset);
/// Fills a `struct stat` of this machine.
int64_t describe(const Descriptor& descriptor, void* out);
void fill_stat(const formats::FileFacts& facts, void* out);
int64_t describe_on_host(const formats::FileRequest& request, Bytes path, void* out);
int64_t portable_flags(int flags);

} // namespace barempi::liblinux
