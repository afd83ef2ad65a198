#include "liblinux/open_file.h"

#include "liblinux/pipe.h"

#include <asm/stat.h>
#include <linux/fcntl.h>
#include <linux/fs.h>

namespace barempi::liblinux {

using formats::FileRequest;
using Operation = FileRequest::Kind;

FileRef make_open_file(OpenFile::Kind kind, int flags, int32_t number) {
    auto* file = family->heap.make<OpenFile>(
        kind, flags & (O_ACCMODE | O_APPEND | O_NONBLOCK | O_DSYNC), number);
    if (!file && kind == OpenFile::Kind::host) {
        proxy::ask_files({Operation::close, number});
    }
    return FileRef(file);
}

int64_t OpenFile::release() {
    if (--references != 0) {
        return 0;
    }
    const int64_t result = is_host() ? proxy::ask_files({Operation::close, number}) : 0;
    if (pipe) {
        pipe->close(is_writable());
    }
    if (!text.empty()) {
        family->heap.free(text);
    }
    family->heap.destroy(this);
    return result;
}

bool OpenFile::is_readable() const {
    return (flags & O_ACCMODE) != O_WRONLY;
}

bool OpenFile::is_writable() const {
    return (flags & O_ACCMODE) != O_RDONLY;
}

bool OpenFile::blocks() const {
    return (flags & O_NONBLOCK) == 0;
}

std::optional<CachedFile> OpenFile::as_cached() {
    const LockGuard guard(position_lock);
    if (is_host() && twin.number < 0) {
        formats::CachedFacts cached{};
        const int64_t found =
            proxy::ask_files({Operation::identify, number}, {}, mutable_bytes_of(cached));
        if (found >= 0) {
            twin = {static_cast<int32_t>(found), static_cast<uint32_t>(cached.size)};
        }
    }
    return twin.number >= 0 ? std::optional(twin) : std::nullopt;
}

int64_t OpenFile::read_at(MutableBytes out, uint64_t offset) const {
    out = out.first(std::min<uint64_t>(out.size(), size - std::min(offset, size)));
    if (kind == Kind::generated) {
        put(out, {text.data() + offset, out.size()});
        return std::ssize(out);
    }
    int64_t done = 0;
    for (int64_t got = 1; got > 0 && done < std::ssize(out); done += got) {
        const MutableBytes rest = out.subspan(done);
        got = proxy::ask_files(
            {Operation::read, number, {std::ssize(rest), static_cast<int64_t>(offset) + done}}, {},
            rest);
        if (got < 0) {
            return done > 0 ? done : got;
        }
    }
    return done;
}

int64_t OpenFile::read(MutableBytes out, int64_t offset) {
    if (is_folder() || offset >= 0) {
        return is_folder() ? -EISDIR : read_at(out, offset);
    }
    const LockGuard guard(position_lock);
    const int64_t got = read_at(out, position);
    position += std::max<int64_t>(got, 0);
    return got;
}

int64_t OpenFile::list(MutableBytes out) {
    constexpr size_t length_offset = 16; // Of d_reclen in linux_dirent64.
    const LockGuard guard(position_lock);
    const int64_t got = is_folder() ? read_at(out, position) : -ENOTDIR;
    if (got <= 0) {
        return got;
    }
    const Bytes entries = out.first(got);
    size_t whole = 0;
    while (const auto length = load<uint16_t>(entries, whole + length_offset)) {
        if (*length == 0 || !fits(whole, *length, entries.size())) {
            break;
        }
        whole += *length;
    }
    position += whole;
    return whole == 0 ? -EINVAL : static_cast<int64_t>(whole);
}

int64_t OpenFile::seek(int64_t offset, int whence) {
    const LockGuard guard(position_lock);
    if (whence == SEEK_DATA || whence == SEEK_HOLE) {
        if (static_cast<uint64_t>(offset) >= size) {
            return -ENXIO;
        }
        offset = whence == SEEK_DATA ? offset : static_cast<int64_t>(size);
        whence = SEEK_SET;
    }
    const uint64_t from = whence == SEEK_CUR ? position : whence == SEEK_END ? size : 0;
    const auto target = static_cast<int64_t>(from + offset);
    if (whence < SEEK_SET || whence > SEEK_END || target < 0) {
        return -EINVAL;
    }
    position = target;
    return target;
}

/// Output looks like a pseudo-terminal's device, so glibc flushes each line and a crash loses none.
/// Yet isatty says no, so programs do not colour what may be going to a file.
int64_t OpenFile::describe(void* out) const {
    constexpr unsigned fifo = 0010600;
    constexpr unsigned character_device = 0020666;
    constexpr unsigned pseudo_terminal = 136 << 8;
    constexpr unsigned memory_device = 1 << 8;
    if (is_host()) {
        return describe_on_host({.kind = Operation::describe, .file = number, .empty_is_file = 1},
                                {}, out);
    }
    if (has_position()) {
        fill_stat(facts, out);
        return 0;
    }
    const bool is_fifo = kind == Kind::input || kind == Kind::pipe;
    struct stat& stat = *static_cast<struct stat*>(out) = {};
    stat.st_ino = pipe ? address_of(pipe) : static_cast<unsigned>(kind) + 1;
    stat.st_mode = is_fifo ? fifo : character_device;
    stat.st_rdev = is_fifo ? 0 : is_stream() ? pseudo_terminal : memory_device + stat.st_ino;
    stat.st_nlink = 1;
    stat.st_blksize = sys::page_size;
    return 0;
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

} // namespace barempi::liblinux
