// The calls that take a path. A few paths are the node's own, and all others are the host's.
#include "liblinux/descriptors.h"
#include "liblinux/generated_files.h"

#include <asm/statfs.h>
#include <linux/fcntl.h>

namespace barempi::liblinux {
namespace {

using formats::FileRequest;
using Kind = OpenFile::Kind;
using Operation = FileRequest::Kind;

FileRef working_directory() {
    Task& task = own_task();
    const LockGuard guard(task.files_lock);
    return FileRef(task.directory ? task.directory->share() : nullptr);
}

/// Returns the descriptor that a path such as /dev/stdin or /dev/fd/63 names.
std::optional<int> descriptor_named(std::string_view path) {
    static constexpr std::array<std::string_view, 3> streams{"/dev/stdin", "/dev/stdout",
                                                             "/dev/stderr"};
    if (const auto* stream = std::ranges::find(streams, path); stream != streams.end()) {
        return stream - streams.begin();
    }
    const std::string_view folder = path.substr(0, path.rfind('/') + 1);
    if ((folder != "/dev/fd/" && folder != "/proc/self/fd/") || folder == path) {
        return std::nullopt;
    }
    int number = 0;
    for (const char digit : path.substr(folder.size())) {
        const bool fits = digit >= '0' && digit <= '9' && number < most_descriptors;
        number = fits ? number * 10 + (digit - '0') : most_descriptors;
    }
    return number;
}

/// A directory and a path from it, as a call gives them.
struct Place {
    Place(int directory, const char* text, int flags = 0)
        : path(text ? text : ""), follows_link((flags & AT_SYMLINK_NOFOLLOW) == 0),
          is_file(path.empty() && (flags & AT_EMPTY_PATH) != 0) {
        if (!path.starts_with('/')) {
            start_at(directory);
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
        return error != 0 ? error
               : is_own() ? if_own
                          : proxy::ask_files(request(kind, numbers), {bytes(), more}, out);
    }

    bool is_own() const { return open || device || generated; }

    std::string_view path;
    bool follows_link;
    bool is_file;
    int32_t file = FileRequest::working_directory;
    FileRef start; // It keeps `file` open.
    FileRef open;  // What the path names, if that is a descriptor.
    std::optional<Kind> device;
    const GeneratedFile* generated = nullptr;
    int64_t error = 0;

  private:
    void start_at(int directory) {
        start = directory == AT_FDCWD ? working_directory() : file_at(directory);
        if (!start) {
            error = directory == AT_FDCWD ? 0 : -EBADF;
        } else if (start->is_file()) {
            file = start->number;
        } else if (is_file) {
            open = std::move(start);
        } else {
            error = -ENOTDIR;
        }
    }

    /// Recognizes the paths that the node answers itself. Those in `absent` are reported missing:
    /// the C library looks for them of its own accord, and does without them.
    void look_at_own() {
        static constexpr std::array<std::pair<std::string_view, Kind>, 4> devices{
            {{"/dev/null", Kind::null},
             {"/dev/zero", Kind::zero},
             {"/dev/urandom", Kind::random},
             {"/dev/random", Kind::random}}};
        static constexpr std::array<std::string_view, 7> absent{"/proc/",
                                                                "/sys/",
                                                                "/dev/tty",
                                                                "/etc/mtab",
                                                                "/etc/nsswitch.conf",
                                                                "/etc/ld.so.preload",
                                                                "/var/run/nscd/"};
        for (const auto& [name, kind] : devices) {
            device = path == name ? kind : device;
        }
        if (const auto number = descriptor_named(path)) {
            open = file_at(*number);
            error = open ? 0 : -ENOENT;
            return;
        }
        if (path == own_program_link && follows_link && !own_program().empty()) {
            path = own_program();
        }
        generated = GeneratedFile::at(path);
        if (!generated &&
            std::ranges::any_of(absent, [&](auto start) { return path.starts_with(start); })) {
            error = -ENOENT;
        }
    }
};

int64_t open(const Call& call) {
    const int flags = call.integer(2);
    const bool creates = (flags & (O_CREAT | __O_TMPFILE)) != 0;
    auto file = open_path(call.integer(0), call.pointer<const char>(1), flags,
                          creates ? call.integer(3) & ~own_task().creation_mask : 0);
    return file ? add_descriptor(std::move(*file), (flags & O_CLOEXEC) != 0) : file.error();
}

/// The C library's fstat is this call with an empty path.
int64_t describe_at(const Call& call) {
    const Place place(call, 0, call.integer(3));
    void* out = call.pointer<void>(2);
    if (place.generated) {
        fill_stat(place.generated->facts(), out);
        return 0;
    }
    return place.error != 0 ? place.error
           : place.open     ? place.open->describe(out)
           : place.device   ? OpenFile{*place.device}.describe(out)
           : place.is_file && place.start
               ? place.start->describe(out)
               : describe_on_host(place.request(Operation::describe), place.bytes(), out);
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
    return to.error != 0 ? to.error
           : to.is_own() ? -EPERM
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
    const std::string_view text = own_program().substr(0, out.size());
    put(out, text_bytes(text));
    return std::ssize(text);
}

/// mpirun gives the directory a number, like an open file.
int64_t change_directory(const Place& place) {
    const int64_t number = place.ask(Operation::change_directory, {}, -ENOTDIR);
    if (number < 0) {
        return number;
    }
    FileRef directory = make_open_file(Kind::host, O_RDONLY, static_cast<int32_t>(number));
    if (!directory) {
        return -ENOMEM;
    }
    Task& task = own_task();
    const LockGuard guard(task.files_lock);
    directory = FileRef(std::exchange(task.directory, directory.take()));
    return 0;
}

} // namespace

Result<FileRef, int64_t> open_path(int directory, const char* path, int flags, int mode) {
    Place place(directory, path, (flags & O_NOFOLLOW) != 0 ? AT_SYMLINK_NOFOLLOW : 0);
    if (place.error != 0 || place.open) {
        return place.error != 0 ? Result<FileRef, int64_t>(place.error) : std::move(place.open);
    }
    if (place.generated) {
        return (flags & O_ACCMODE) == O_RDONLY ? place.generated->open() : int64_t{-EACCES};
    }
    formats::CachedFacts facts{};
    const int64_t result =
        place.ask(Operation::open, {portable_flags(flags), mode}, 0, {}, mutable_bytes_of(facts));
    if (result < 0) {
        return result;
    }
    const auto number = static_cast<int32_t>(result);
    const bool is_cached = number >= FileRequest::first_cached_file;
    FileRef file =
        make_open_file(place.device.value_or(is_cached ? Kind::cached : Kind::host), flags, number);
    if (!file) {
        return int64_t{-ENFILE};
    }
    if (is_cached) {
        file->twin = {number, static_cast<uint32_t>(facts.size)};
        file->facts = facts.facts;
        file->size = facts.size;
    }
    return file;
}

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
        return change_directory(here());
    case __NR_fchdir:
        return change_directory({call.integer(0), "", AT_EMPTY_PATH});
    case __NR_getcwd:
        return read_text({AT_FDCWD, "."}, Operation::name, call.pointer<std::byte>(0),
                         call.arguments[1]);
    case __NR_mkdirat:
        return Place(call, 0).ask(Operation::make_directory,
                                  {call.integer(2) & ~own_task().creation_mask}, -EEXIST);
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
    case __NR_fchownat: // Each file seems to be the user's, and stays so.
    case __NR_fchown: {
        const size_t first = call.number == __NR_fchown ? 1 : 2;
        auto is_ours = [](int id) { return id == -1 || id == user_id; };
        return is_ours(call.integer(first)) && is_ours(call.integer(first + 1)) ? 0 : -EPERM;
    }
    case __NR_setxattr: // No file has extended attributes here.
    case __NR_lsetxattr:
    case __NR_fsetxattr:
    case __NR_getxattr:
    case __NR_lgetxattr:
    case __NR_fgetxattr:
    case __NR_listxattr:
    case __NR_llistxattr:
    case __NR_flistxattr:
        return -EOPNOTSUPP;
    case __NR_umask:
        return own_task().creation_mask.exchange(call.integer(0) & 0777);
    default:
        return std::nullopt;
    }
}

} // namespace barempi::liblinux
