#include "libmpi/io/host_file.h"

#include "libmpi/base/error.h"
#include "libmpi/base/global_lock.h"
#include "libplatform/platform.h"

#include <cstring>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace barempi::mpi::io {
namespace {

int class_of(int number) {
    switch (number) {
    case ENOENT:
        return MPI_ERR_NO_SUCH_FILE;
    case EEXIST:
        return MPI_ERR_FILE_EXISTS;
    case EACCES:
    case EPERM:
        return MPI_ERR_ACCESS;
    case ENAMETOOLONG:
    case ENOTDIR:
    case EISDIR:
    case ELOOP:
        return MPI_ERR_BAD_FILE;
    case ENOSPC:
    case EFBIG:
        return MPI_ERR_NO_SPACE;
    case EDQUOT:
        return MPI_ERR_QUOTA;
    case EROFS:
        return MPI_ERR_READ_ONLY;
    case EBUSY:
    case ETXTBSY:
        return MPI_ERR_FILE_IN_USE;
    default:
        return MPI_ERR_IO;
    }
}

/// How many of the first pieces are close enough that reading their gaps beats another call.
size_t count_close(Pieces pieces) {
    constexpr uint64_t widest_gap = 8 * kib;
    constexpr int64_t widest_span = mib;
    size_t count = 1;
    while (count < pieces.size() &&
           static_cast<uint64_t>(pieces[count].offset - pieces[count - 1].end()) <= widest_gap &&
           pieces[count].end() - pieces[0].offset <= widest_span) {
        count++;
    }
    return count;
}

} // namespace

int64_t HostFile::attempt(const char* verb, const std::string& path, FunctionRef<int64_t()> call) {
    int64_t result = 0;
    int number = 0;
    GlobalLock::release_during([&] {
        do {
            result = call();
            number = errno;
        } while (result < 0 && number == EINTR);
    });
    if (result < 0) {
        fail(class_of(number), "cannot %s %.150s: %s", verb, path.c_str(), std::strerror(number));
    }
    return result;
}

HostFile::~HostFile() {
    if (descriptor_ >= 0) {
        ::close(descriptor_);
    }
}

void HostFile::remove(const std::string& path) {
    attempt("delete", path, [&] { return unlink(path.c_str()); });
}

void HostFile::open(const std::string& path, int flags) {
    path_ = path;
    descriptor_ = static_cast<int>(attempt("open", path, [&] {
        // Linux refuses a folder only for writing.
        struct stat facts {};
        if (flags == O_RDONLY && stat(path.c_str(), &facts) == 0 && S_ISDIR(facts.st_mode)) {
            errno = EISDIR;
            return -1;
        }
        return ::open(path.c_str(), flags | O_CLOEXEC, 0666);
    }));
}

void HostFile::close() {
    attempt("close", path_, [&] { return ::close(std::exchange(descriptor_, -1)); });
}

int64_t HostFile::size() const {
    struct stat facts {};
    attempt("measure", path_, [&] { return fstat(descriptor_, &facts); });
    return facts.st_size;
}

void HostFile::resize(int64_t size) const {
    attempt("resize", path_, [&] { return ftruncate(descriptor_, size); });
}

void HostFile::reserve(int64_t size) const {
    attempt("make room for", path_, [&] {
        errno = size == 0 ? 0 : posix_fallocate(descriptor_, 0, size);
        return errno == 0 ? 0 : -1;
    });
}

void HostFile::sync() const {
    attempt("sync", path_, [&] { return fsync(descriptor_) == 0 || errno == EINVAL ? 0 : -1; });
}

size_t HostFile::read_one(FilePiece piece, std::byte* out) const {
    int64_t done = 0;
    for (int64_t got = 1; got > 0 && done < piece.size; done += got) {
        got = attempt("read", path_, [&] {
            return pread(descriptor_, out + done, piece.size - done, piece.offset + done);
        });
    }
    return done;
}

void HostFile::write_one(FilePiece piece, const std::byte* in) const {
    for (int64_t done = 0; done < piece.size;) {
        done += attempt("write", path_, [&] {
            return pwrite(descriptor_, in + done, piece.size - done, piece.offset + done);
        });
    }
}

size_t HostFile::read(Pieces pieces, std::byte* out) const {
    std::vector<std::byte> copy;
    size_t done = 0;
    while (!pieces.empty()) {
        const Pieces group = pieces.first(count_close(pieces));
        pieces = pieces.subspan(group.size());
        const FilePiece span{group[0].offset, group.back().end() - group[0].offset};
        const bool has_gaps = group.size() > 1;
        copy.resize(has_gaps ? span.size : 0);
        const auto got = static_cast<int64_t>(read_one(span, has_gaps ? copy.data() : out + done));
        for (const FilePiece piece : group) {
            const int64_t size = std::clamp(span.offset + got - piece.offset, 0L, piece.size);
            if (has_gaps) {
                std::memcpy(out + done, copy.data() + (piece.offset - span.offset), size);
            }
            done += size;
            if (size < piece.size) {
                return done;
            }
        }
    }
    return done;
}

/// The gaps are never read and written back, for they may be another's. From a node, where each
/// call is a round trip, small pieces travel together.
void HostFile::write(Pieces pieces, const std::byte* in) const {
    while (!pieces.empty()) {
        size_t count = 0;
        size_t size = 0;
        while (sys::on_node() && count < pieces.size() &&
               size + pieces[count].size + (count + 1) * sizeof(FilePiece) <=
                   formats::FileRequest::largest_transfer) {
            size += pieces[count++].size;
        }
        if (count > 1) {
            const formats::ScatteredWrite batch{pieces.first(count), {in, size}};
            attempt("write", path_, [&] { return ioctl(descriptor_, batch.request, &batch); });
        } else {
            write_one(pieces[0], in);
            size = pieces[0].size;
        }
        in += size;
        pieces = pieces.subspan(std::max<size_t>(count, 1));
    }
}

void HostFile::lock(FilePiece part, int type) const {
    const flock wanted{static_cast<short>(type), SEEK_SET, part.offset, part.size, 0};
    attempt("lock", path_, [&] { return fcntl(descriptor_, F_OFD_SETLKW, &wanted); });
}

void HostFile::while_locked(FilePiece part, bool writes, FunctionRef<void()> work) const {
    lock(part, writes ? F_WRLCK : F_RDLCK);
    try {
        work();
    } catch (...) {
        lock(part, F_UNLCK);
        throw;
    }
    lock(part, F_UNLCK);
}

} // namespace barempi::mpi::io
