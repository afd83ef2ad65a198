// What liblinux asks of mpirun's files. A request is a host call: this header, then its paths, each
// ended by NUL, or the bytes to write. A reply is a result or a negated errno, and then its data.
// Linux's errno values and `linux_dirent64` are the same on all our machines, and travel as they
// are.
//
// A file of the host's software is a *cached file*. It has one number for the whole job, and the
// proxy answers `read` and `map` for it from the node's cache. A folder's content is its listing.
#pragma once

#include "libbase/range_set.h"
#include "libbase/time.h"

#include <array>

namespace barempi::formats {

struct FileRequest {
    /// Each kind's comment lists what it takes, and after "->" what it returns. `file` is an open
    /// file. If the request has a path, `file` is the directory that the path starts from, and with
    /// `empty_is_file` an empty path means `file` itself.
    enum class Kind : uint32_t {
        open, ///< path, flags, mode -> file, and CachedFacts if it is a cached one
        close,
        /// In these two, a *sequel* does nothing unless the request before it has moved all that it
        /// was asked to.
        read,  ///< size, offset or -1, whether it is a sequel
        write, ///< unused, offset or -1, whether it is a sequel
        /// size, more. It is a `read` at the file's position. Up to `more` of the next bytes may
        /// follow its data, and no rank can change them until `lease` has passed, or this `file`
        /// has had a request other than `describe`.
        read_ahead,
        scatter,   ///< count; so many FilePieces follow, and then their bytes
        seek,      ///< offset, whence
        set_flags, ///< flags
        sync,
        allocate,         ///< mode, offset, size
        lock,             ///< FileLock follows; never waits
        test_lock,        ///< FileLock follows -> FileLock
        identify,         ///< -> a cached file with the same content, and its CachedFacts
        map,              ///< address space; FileMapping follows; only for a cached file
        list,             ///< size
        describe,         ///< path -> FileFacts
        describe_disk,    ///< path -> DiskFacts
        check_access,     ///< path, mode
        truncate,         ///< path, size
        set_mode,         ///< path, mode
        set_times,        ///< path; two times of two words follow it
        read_link,        ///< path
        change_directory, ///< path -> a file that stands for that directory
        name,             ///< size -> the absolute path of `file`
        make_directory,   ///< path, mode
        remove,           ///< path, whether it is a directory
        rename,           ///< path, second path, its directory, flags
        link,             ///< path, second path, its directory
        symbolic_link,    ///< path, the link's text
    };

    /// The flags of `open` have values of their own here, because Linux's differ between
    /// architectures.
    enum Flag : int64_t {
        access_mode = 3,
        create = 1 << 2,
        exclusive = 1 << 3,
        truncate = 1 << 4,
        append = 1 << 5,
        directory = 1 << 6,
        synchronous = 1 << 7,
        nameless = 1 << 8,
    };

    static constexpr int32_t working_directory = -100;
    static constexpr int32_t first_cached_file = 1 << 30;
    static constexpr size_t largest_transfer = 256 * kib;
    static constexpr Nanoseconds lease = 100 * millisecond;

    Kind kind;
    int32_t file = working_directory;
    std::array<int64_t, 3> numbers{};
    uint32_t follows_link = 1;
    uint32_t empty_is_file = 0;

    /// What a `read` of a cached file with this content gives.
    Bytes part_to_read(Bytes content) const {
        const Bytes rest = content.subspan(std::min<uint64_t>(numbers[1], content.size()));
        return rest.first(
            std::min<uint64_t>({static_cast<uint64_t>(numbers[0]), rest.size(), largest_transfer}));
    }
};

struct FileFacts {
    uint64_t device, inode, mode, links, size, blocks;
    std::array<int64_t, 2> accessed, modified, changed;
};

struct CachedFacts {
    FileFacts facts;
    uint64_t size; ///< Of the content.
};

/// Asks for pages of a cached file at addresses that have none. They can never be written.
struct FileMapping {
    Range pages;
    uint64_t offset;
    uint64_t is_code;
};

struct DiskFacts {
    uint64_t block_size, blocks, free_blocks, available_blocks, files, free_files;
};

struct FilePiece {
    int64_t offset, size;

    int64_t end() const { return offset + size; }
};

/// The argument of liblinux's one `ioctl`, which writes many pieces of a file in one round trip.
struct ScatteredWrite {
    static constexpr unsigned request = 0xba01;

    std::span<const FilePiece> pieces;
    Bytes data; ///< Together with `pieces`, it takes at most `largest_transfer` bytes.
};

struct FileLock {
    int32_t type, whence;
    int64_t start, size;
};

} // namespace barempi::formats
