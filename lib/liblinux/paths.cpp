// The calls that take a path. A few paths are the node's own, and all others are the host's.
#include "libbase/result.h"
#include "liblinux/descriptors.h"
#include "liblinux/generated_files.h"
#include "liblinux/open_files.h"
#include "liblinux/proxy.h"

#include <asm/statfs.h>
#include <linux/fcntl.h>
#include <linux/limits.h>

namespace barempi::liblinux {
namespace {

using formats::FileRequest;
using Kind = Descriptor::Kind;
using Operation = FileRequest::Kind;

constinit std::atomic<int> creation_mask = 022;

/// A directory and a path from it, as a call gives them.
struct Place {
    Place(int directory, const char* text, int flags = 0)
        : path(text ? text : ""), follows_link((flags & AT_SYMLINK_NOFOLLOW) == 0),
          is_file(path.empty() && (flags & AT_EMPTY_PATH) != 0) {
        if (directory != AT_FDCWD && !path.starts_with('/')) {
            const Descriptor start = descriptor_at(directory);
            file = start.file;
            own = is_file && !start.is_file() ? start : Descriptor{};
            error = !start ? -EBADF : start.is_file() || is_file ? 0 : -ENOTDIR;
        }
        error = !text && !is_file ? -EFAULT : path.size() >= PATH_MAX ? -ENAMETOOLONG : error;
        look_at_own();
    }

    Place(const Call& call, size_t first, int flags = 0)
        : Place(call.integer(first), call.pointer<const char>(first + 1), flags) {}

    Bytes bytes() const {
        return {reinterpret_cast<const std::byte*>(path.data()), path.size() + 1};
    }

    FileRequest request(Operation kind, std::array<int64_t, 3> numbers = {}) const {
        return {kind, file, numbers, follows_link ? 1U : 0U, is_file ? 1U : 0U};
    }

    /// Sends a request about this path to mpirun. If the path is one of the node's own, it
    /// returns `if_own` instead.
    int64_t ask(Operation kind, std::array<int64_t, 3> numbers = {}, int64_t if_own = -EPERM,
                Bytes more = {}, MutableBytes out = {}) const {
        return error != 0         ? error
               : own || generated ? if_own
                                  : proxy::ask_files(request(kind, numbers), {bytes(), more}, out);
    }

    std::string_view path;
    bool follows_link;
    bool is_file;
    int32_t file = FileRequest::working_directory;
    Descriptor own;
    const GeneratedFile* generated = nullptr;
    int64_t error = 0;

  private:
    /// Recognizes the paths that the node answers itself. Those in `absent` are reported missing:
    /// the C library looks for them of its own accord, and does without them.
    void look_at_own() {
        static constexpr std::array<std::pair<std::string_view, Kind>, 4> devices{
            {{"/dev/null", Kind::null},
             {"/dev/zero", Kind::zero},
             {"/dev/urandom", Kind::random},
             {"/dev/random", Kind::random}}};
        static constexpr std::array<std::string_view, 3> streams{"/dev/stdin", "/dev/stdout",
                                                                 "/dev/stderr"};
        static constexpr std::array<std::string_view, 7> absent{"/proc/",
                                                                "/sys/",
                                                                "/dev/tty",
                                                                "/etc/mtab",
                                                                "/etc/nsswitch.conf",
                                                                "/etc/ld.so.preload",
                                                                "/var/run/nscd/"};
        for (const auto& [name, kind] : devices) {
            own = path == name ? Descriptor{kind} : own;
        }
        if (const auto* stream = std::ranges::find(streams, path); stream != streams.end()) {
            own = descriptor_at(static_cast<int>(stream - streams.begin()));
        }
        if (path == own_program_link && follows_link && !process.program.empty()) {
            path = process.program;
        }
        generated = GeneratedFile::at(path);
        if (!generated &&
            std::ranges::any_of(absent, [&](auto start) { return path.starts_with(start); })) {
            error = -ENOENT;
        }
    }
};

Result<Descriptor, int64_t> open_place(const Place& place, int flags, int mode) {
    if (place.generated) {
        const int64_t opened = (flags & O_ACCMODE) == O_RDONLY ? place.generated->open() : -EACCES;
        if (opened < 0) {
            return opened;
        }
        return Descriptor{.kind = Kind::generated, .open_file = static_cast<int32_t>(opened)};
    }
    formats::CachedFacts facts{};
    const int64_t result =
        place.ask(Operation::open, {portable_flags(flags), mode}, 0, {}, mutable_bytes_of(facts));
    if (result < 0) {
        return result;
    }
    const auto file = static_cast<int32_t>(result);
    if (file < FileRequest::first_cached_file) {
        return place.own ? place.own : Descriptor{Kind::host, false, file};
    }
    const int64_t opened = open_files::open_cached(file, facts);
    if (opened < 0) {
        return opened;
    }
    return Descriptor{.kind = Kind::cached,
                      .file = file,
                      .open_file = static_cast<int32_t>(opened),
                      .twin = {file, static_cast<uint32_t>(facts.size)}};
}

int64_t open(const Call& call) {
    const int flags = call.integer(2);
    const bool creates = (flags & (O_CREAT | __O_TMPFILE)) != 0;
    const auto result = open_place({call, 0, (flags & O_NOFOLLOW) != 0 ? AT_SYMLINK_NOFOLLOW : 0},
                                   flags, creates ? call.integer(3) & ~creation_mask : 0);
    if (!result) {
        return result.error();
    }
    Descriptor opened = *result;
    opened.close_on_exec = (flags & O_CLOEXEC) != 0;
    opened.flags = flags & (O_ACCMODE | O_APPEND | O_NONBLOCK | O_DSYNC);
    return add_descriptor(opened);
}

int64_t describe_place(const Place& place, void* out) {
    if (place.generated) {
        fill_stat(place.generated->facts(), out);
        return 0;
    }
    return place.error != 0 ? place.error
           : place.own      ? describe(place.own, out)
                       : describe_on_host(place.request(Operation::describe), place.bytes(), out);
}

/// The C library's fstat is this call with an empty path.
int64_t describe_at(const Call& call) {
    const Place place(call, 0, call.integer(3));
    const Descriptor open = place.is_file ? descriptor_at(call.integer(0)) : Descriptor{};
    return open.has_open_file() ? describe(open, call.pointer<void>(2))
                                : describe_place(place, call.pointer<void>(2));
}

int64_t describe_disk(const Place& place, struct statfs* out) {
    formats::DiskFacts facts{};
    const int64_t result = place.ask(Operation::describe_disk, {}, 0, {}, mutable_bytes_of(facts));
    *out = {};
    out->f_bsize = out->f_frsize = static_cast<int64_t>(facts.block_size);
    out->f_blocks = static_cast<int64_t>(facts.blocks);
    out->f_bfree = static_cast<int64_t>(facts.free_blocks);
    out->f_bavail = static_cast<int64_t>(facts.available_blocks);
    out->f_files = static_cast<int64_t>(facts.files);
    out->f_ffree = static_cast<int64_t>(facts.free_files);
    out->f_namelen = NAME_MAX;
    return result;
}

int64_t between(Operation request, const Place& from, const Place& to, int flags) {
    return to.error != 0            ? to.error
           : to.own || to.generated ? -EPERM
                                    : from.ask(request, {to.file, flags}, -EPERM, to.bytes());
}

int64_t set_times(const Call& call) {
    constexpr int64_t now = (1 << 30) - 1; // UTIME_NOW
    using Times = std::array<int64_t, 4>;
    const Times times = call.arguments[2] != 0 ? *call.pointer<Times>(2) : Times{0, now, 0, now};
    const int flags = call.integer(3) | (call.arguments[1] == 0 ? AT_EMPTY_PATH : 0);
    return Place(call, 0, flags).ask(Operation::set_times, {}, 0, bytes_of(times));
}

int64_t read_text(const Place& place, Operation request, std::byte* out, uint64_t size) {
    return place.ask(request, {static_cast<int64_t>(size)}, -EINVAL, {}, {out, size});
}

int64_t read_link(const Call& call) {
    const Place place(call, 0, AT_SYMLINK_NOFOLLOW);
    const MutableBytes out{call.pointer<std::byte>(2), call.arguments[3]};
    if (!place.generated || place.path != own_program_link) {
        return read_text(place, Operation::read_link, out.data(), out.size());
    }
    const std::string_view text = process.program.substr(0, out.size());
    put(out, text_bytes(text));
    return std::ssize(text);
}

} // namespace

Answer path_call(const Call& call) {
    auto here = [&] { return Place(AT_FDCWD, call.pointer<const char>(0)); };
    switch (call.number) {
    case __NR_openat:
        return open(call);
    case __NR_newfstatat:
        return describe_at(call);
    case __NR_statfs:
        return describe_disk(here(), call.pointer<struct statfs>(1));
    case __NR_fstatfs:
        return describe_disk({call.integer(0), "", AT_EMPTY_PATH}, call.pointer<struct statfs>(1));
    case __NR_faccessat:
    case __NR_faccessat2:
        return Place(call, 0).ask(Operation::check_access, {call.integer(2)}, 0);
    case __NR_truncate:
        return here().ask(Operation::truncate, {static_cast<int64_t>(call.arguments[1])}, -EINVAL);
    case __NR_fchmodat:
        return Place(call, 0).ask(Operation::set_mode, {call.integer(2)});
    case __NR_utimensat:
        return set_times(call);
    case __NR_readlinkat:
        return read_link(call);
    case __NR_chdir:
        return here().ask(Operation::change_directory, {}, -ENOTDIR);
    case __NR_getcwd:
        return read_text({AT_FDCWD, "."}, Operation::name_directory, call.pointer<std::byte>(0),
                         call.arguments[1]);
    case __NR_mkdirat:
        return Place(call, 0).ask(Operation::make_directory, {call.integer(2) & ~creation_mask},
                                  -EEXIST);
    case __NR_unlinkat:
        return Place(call, 0).ask(Operation::remove, {call.integer(2) & AT_REMOVEDIR});
    case __NR_renameat:
    case __NR_renameat2:
        return between(Operation::rename, {call, 0}, {call, 2},
                       call.number == __NR_renameat2 ? call.integer(4) : 0);
    case __NR_linkat:
        return between(Operation::link, {call, 0}, {call, 2}, 0);
    case __NR_symlinkat:
        return Place(call, 1).ask(Operation::symbolic_link, {}, -EEXIST, here().bytes());
    case __NR_getxattr: // No file has extended attributes here.
    case __NR_lgetxattr:
    case __NR_fgetxattr:
    case __NR_listxattr:
    case __NR_llistxattr:
    case __NR_flistxattr:
        return -EOPNOTSUPP;
    case __NR_umask:
        return creation_mask.exchange(call.integer(0) & 0777);
    default:
        return std::nullopt;
    }
}

} // namespace barempi::liblinux
