// The table of descriptors, and the calls that only change it or ask about one.
#include "liblinux/descriptors.h"

#include "liblinux/mutex.h"
#include "liblinux/open_files.h"
#include "liblinux/proxy.h"

#include <asm/stat.h>
#include <linux/fcntl.h>

namespace barempi::liblinux {
namespace {

using formats::FileRequest;
using Kind = Descriptor::Kind;
using Operation = FileRequest::Kind;

constinit Mutex table_lock;
constinit std::array<Descriptor, most_descriptors> table{{{Kind::input, false, -1, O_RDONLY},
                                                          {Kind::output, false, -1, O_WRONLY},
                                                          {Kind::error, false, -1, O_WRONLY}}};
constinit int lowest_free = 0; // All below it are open.
constinit int used = 3;        // All from it on are closed.

bool is_in_table(const Descriptor& descriptor) {
    const LockGuard guard(table_lock);
    return std::ranges::any_of(std::span(table).first(used), [&](const Descriptor& other) {
        return other.file == descriptor.file && other.open_file == descriptor.open_file;
    });
}

int64_t let_go(const Descriptor& descriptor) {
    if (descriptor.has_open_file() && !is_in_table(descriptor)) {
        open_files::close(descriptor.open_file);
    }
    return descriptor.is_host() && !is_in_table(descriptor)
               ? proxy::ask_files({Operation::close, descriptor.file})
               : 0;
}

/// mpirun never waits for a lock, so a call that should wait tries again.
int64_t lock(const Descriptor& descriptor, formats::FileLock wanted, bool waits) {
    for (;;) {
        const int64_t result =
            descriptor.is_host()
                ? proxy::ask_files({Operation::lock, descriptor.file}, {bytes_of(wanted)})
                : 0;
        if (result != -EAGAIN || !waits) {
            return result;
        }
        sys::kernel::wait_any({}, sys::kernel::now() + 2 * millisecond);
    }
}

int64_t test_lock(const Descriptor& descriptor, flock& asked) {
    if (descriptor.has_open_file()) {
        asked.l_type = F_UNLCK;
        return 0;
    }
    formats::FileLock found{asked.l_type, asked.l_whence, asked.l_start, asked.l_len};
    const int64_t result = proxy::ask_files({Operation::test_lock, descriptor.file},
                                            {bytes_of(found)}, mutable_bytes_of(found));
    asked = {static_cast<short>(found.type), static_cast<short>(found.whence), found.start,
             found.size, -1};
    return result;
}

int64_t control(int number, Descriptor descriptor, const Call& call) {
    constexpr int changeable = O_APPEND | O_NONBLOCK;
    const int command = call.integer(1);
    switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        descriptor.close_on_exec = command == F_DUPFD_CLOEXEC;
        return call.integer(2) < 0 ? -EINVAL : add_descriptor(descriptor, call.integer(2));
    case F_GETFD:
        return descriptor.close_on_exec ? FD_CLOEXEC : 0;
    case F_SETFD:
        descriptor.close_on_exec = (call.integer(2) & FD_CLOEXEC) != 0;
        return set_descriptor(number, descriptor);
    case F_GETFL:
        return descriptor.flags;
    case F_SETFL:
        descriptor.flags = (descriptor.flags & ~changeable) | (call.integer(2) & changeable);
        set_descriptor(number, descriptor);
        return descriptor.is_host() ? proxy::ask_files({Operation::set_flags,
                                                        descriptor.file,
                                                        {portable_flags(descriptor.flags)}})
                                    : 0;
    case F_GETLK:
    case F_OFD_GETLK:
        return test_lock(descriptor, *call.pointer<flock>(2));
    case F_SETLK:
    case F_SETLKW:
    case F_OFD_SETLK:
    case F_OFD_SETLKW: {
        const flock& wanted = *call.pointer<flock>(2);
        return lock(descriptor, {wanted.l_type, wanted.l_whence, wanted.l_start, wanted.l_len},
                    command == F_SETLKW || command == F_OFD_SETLKW);
    }
    default:
        return -EINVAL;
    }
}

int64_t duplicate_to(Descriptor descriptor, int from, int to, int flags) {
    if (to < 0 || to >= most_descriptors || to == from) {
        return to == from ? -EINVAL : -EBADF;
    }
    descriptor.close_on_exec = (flags & O_CLOEXEC) != 0;
    set_descriptor(to, descriptor);
    return to;
}

int64_t write_scattered(const Descriptor& descriptor, const Call& call) {
    if (!descriptor.is_host() || call.integer(1) != formats::ScatteredWrite::request) {
        return -ENOTTY;
    }
    const auto& [pieces, data] = *call.pointer<formats::ScatteredWrite>(2);
    return proxy::ask_files({Operation::scatter, descriptor.file, {std::ssize(pieces)}},
                            {std::as_bytes(pieces), data});
}

int64_t lock_whole(const Descriptor& descriptor, int operation) {
    const int type = (operation & LOCK_UN) != 0   ? F_UNLCK
                     : (operation & LOCK_EX) != 0 ? F_WRLCK
                                                  : F_RDLCK;
    return lock(descriptor, {type, 0, 0, 0}, (operation & LOCK_NB) == 0);
}

} // namespace

Descriptor descriptor_at(int number) {
    const LockGuard guard(table_lock);
    return number >= 0 && number < most_descriptors ? table[number] : Descriptor{};
}

int64_t add_descriptor(Descriptor descriptor, int lowest) {
    {
        const LockGuard guard(table_lock);
        while (lowest_free < most_descriptors && table[lowest_free]) {
            lowest_free++;
        }
        for (int number = std::max(lowest, lowest_free); number < most_descriptors; number++) {
            if (!table[number]) {
                table[number] = descriptor;
                used = std::max(used, number + 1);
                return number;
            }
        }
    }
    let_go(descriptor);
    return -EMFILE;
}

int64_t set_descriptor(int number, Descriptor descriptor) {
    {
        const LockGuard guard(table_lock);
        std::swap(table[number], descriptor);
        used = std::max(used, number + 1);
        lowest_free = table[number] ? lowest_free : std::min(lowest_free, number);
    }
    return let_go(descriptor);
}

std::optional<CachedFile> as_cached_file(int number) {
    Descriptor descriptor = descriptor_at(number);
    if (descriptor.is_host() && descriptor.twin.number < 0) {
        formats::CachedFacts facts{};
        const int64_t found =
            proxy::ask_files({Operation::identify, descriptor.file}, {}, mutable_bytes_of(facts));
        if (found >= 0) {
            descriptor.twin = {static_cast<int32_t>(found), static_cast<uint32_t>(facts.size)};
            set_descriptor(number, descriptor);
        }
    }
    return descriptor.twin.number >= 0 ? std::optional(descriptor.twin) : std::nullopt;
}

int64_t portable_flags(int flags) {
    int64_t portable = flags & O_ACCMODE;
    for (auto [own, common] : std::initializer_list<std::pair<int, FileRequest::Flag>>{
             {O_CREAT, FileRequest::create},
             {O_EXCL, FileRequest::exclusive},
             {O_TRUNC, FileRequest::truncate},
             {O_APPEND, FileRequest::append},
             {O_DIRECTORY, FileRequest::directory},
             {O_DSYNC, FileRequest::synchronous},
             {__O_TMPFILE, FileRequest::nameless}}) {
        portable |= (flags & own) != 0 ? int64_t{common} : 0;
    }
    return portable;
}

void fill_stat(const formats::FileFacts& facts, void* out) {
    struct stat& stat = *static_cast<struct stat*>(out) = {};
    stat.st_dev = facts.device;
    stat.st_ino = facts.inode;
    stat.st_mode = facts.mode;
    stat.st_nlink = facts.links;
    stat.st_uid = stat.st_gid = user_id;
    stat.st_size = static_cast<int64_t>(facts.size);
    stat.st_blocks = static_cast<int64_t>(facts.blocks);
    stat.st_blksize = FileRequest::largest_transfer / 4;
    stat.st_atime = facts.accessed[0];
    stat.st_atime_nsec = facts.accessed[1];
    stat.st_mtime = facts.modified[0];
    stat.st_mtime_nsec = facts.modified[1];
    stat.st_ctime = facts.changed[0];
    stat.st_ctime_nsec = facts.changed[1];
}

int64_t describe_on_host(const FileRequest& request, Bytes path, void* out) {
    formats::FileFacts facts{};
    const int64_t result = proxy::ask_files(request, {path}, mutable_bytes_of(facts));
    if (result == 0) {
        fill_stat(facts, out);
    }
    return result;
}

/// Output looks like a pseudo-terminal's device, so glibc flushes each line and a crash loses none.
/// Yet isatty says no, so programs do not colour what may be going to a file.
int64_t describe(const Descriptor& descriptor, void* out) {
    constexpr unsigned pipe = 0010600;
    constexpr unsigned character_device = 0020666;
    constexpr unsigned pseudo_terminal = 136 << 8;
    constexpr unsigned memory_device = 1 << 8;
    if (descriptor.is_host()) {
        return describe_on_host(
            {.kind = Operation::describe, .file = descriptor.file, .empty_is_file = 1}, {}, out);
    }
    if (descriptor.has_open_file()) {
        fill_stat(open_files::facts_of(descriptor.open_file), out);
        return 0;
    }
    struct stat& stat = *static_cast<struct stat*>(out) = {};
    stat.st_ino = static_cast<unsigned>(descriptor.kind);
    stat.st_mode = descriptor.kind == Kind::input ? pipe : character_device;
    stat.st_rdev = descriptor.kind == Kind::input ? 0
                   : descriptor.is_stream()       ? pseudo_terminal
                                                  : memory_device + stat.st_ino;
    stat.st_nlink = 1;
    stat.st_blksize = sys::page_size;
    return 0;
}

Answer descriptor_call(const Call& call) {
    const int number = call.integer(0);
    auto if_open = [&](auto work) -> int64_t {
        Descriptor descriptor = descriptor_at(number);
        return descriptor ? work(descriptor) : -EBADF;
    };
    switch (call.number) {
    case __NR_close:
        return if_open([&](auto&) { return set_descriptor(number, {}); });
    case __NR_dup:
        return if_open([&](Descriptor& open) {
            open.close_on_exec = false;
            return add_descriptor(open);
        });
    case __NR_dup3:
        return if_open([&](auto& open) {
            return duplicate_to(open, number, call.integer(1), call.integer(2));
        });
    case __NR_fcntl:
        return if_open([&](auto& open) { return control(number, open, call); });
    case __NR_flock:
        return if_open([&](auto& open) { return lock_whole(open, call.integer(1)); });
    case __NR_fstat:
        return if_open([&](auto& open) { return describe(open, call.pointer<void>(1)); });
    case __NR_ioctl:
        return if_open([&](auto& open) { return write_scattered(open, call); });
    case __NR_fadvise64:
        return if_open([](auto&) { return 0; });
    default:
        return std::nullopt;
    }
}

} // namespace barempi::liblinux
