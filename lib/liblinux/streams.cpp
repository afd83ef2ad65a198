// The three standard streams. A rank's go through the proxy to mpirun; a server's go to the log.
#include "liblinux/linux.h"
#include "liblinux/proxy.h"

#include <asm/stat.h>
#include <linux/fcntl.h>
#include <linux/uio.h>

namespace barempi::liblinux {
namespace {

constinit std::array<bool, 3> closed{};

bool is_open(int descriptor) {
    return descriptor >= 0 && descriptor < 3 && !closed[descriptor];
}

int64_t write(int descriptor, Bytes bytes) {
    if (!is_open(descriptor) || descriptor == 0) {
        return -EBADF;
    }
    if (!process.block) {
        sys::kernel::log(as_text(bytes));
        return static_cast<int64_t>(bytes.size());
    }
    for (Bytes rest = bytes; !rest.empty();) {
        const size_t size = std::min(rest.size(), channel::largest_system_payload);
        proxy::tell(proxy::Kind::write, descriptor, rest.first(size));
        rest = rest.subspan(size);
    }
    return static_cast<int64_t>(bytes.size());
}

int64_t read(int descriptor, MutableBytes out) {
    if (!is_open(descriptor) || descriptor != 0) {
        return -EBADF;
    }
    if (!process.block || out.empty()) {
        return 0;
    }
    return static_cast<int64_t>(proxy::ask(proxy::Kind::read, out.size(), out));
}

std::span<const iovec> pieces_of(const Call& call) {
    return {call.pointer<const iovec>(1), static_cast<size_t>(std::max(call.integer(2), 0))};
}

MutableBytes bytes_in(const iovec& piece) {
    return {static_cast<std::byte*>(piece.iov_base), piece.iov_len};
}

int64_t write_pieces(const Call& call) {
    int64_t total = 0;
    for (const iovec& piece : pieces_of(call)) {
        const int64_t result = write(call.integer(0), bytes_in(piece));
        if (result < 0) {
            return result;
        }
        total += result;
    }
    return total;
}

int64_t read_pieces(const Call& call) {
    auto pieces = pieces_of(call);
    auto first = std::ranges::find_if(pieces, [](const iovec& piece) { return piece.iov_len > 0; });
    return read(call.integer(0), first == pieces.end() ? MutableBytes{} : bytes_in(*first));
}

/// Output looks like a pseudo-terminal's device, so glibc flushes each line and a crash loses none.
/// Yet isatty says no, so programs do not colour what may be going to a file.
int64_t describe(int descriptor, struct stat* out) {
    constexpr unsigned pipe = 0010600;
    constexpr unsigned character_device = 0020600;
    constexpr unsigned pseudo_terminal = 136 << 8;
    if (!is_open(descriptor)) {
        return -EBADF;
    }
    *out = {};
    out->st_mode = descriptor == 0 ? pipe : character_device;
    out->st_rdev = descriptor == 0 ? 0 : pseudo_terminal;
    out->st_ino = descriptor + 1;
    out->st_nlink = 1;
    out->st_blksize = sys::page_size;
    return 0;
}

int64_t control(int descriptor, int command) {
    if (!is_open(descriptor)) {
        return -EBADF;
    }
    if (command == F_GETFL) {
        return descriptor == 0 ? O_RDONLY : O_WRONLY;
    }
    return command == F_GETFD || command == F_SETFD ? 0 : -EINVAL;
}

} // namespace

Answer stream_call(const Call& call) {
    const int descriptor = call.integer(0);
    switch (call.number) {
    case __NR_write:
        return write(descriptor, {call.pointer<const std::byte>(1), call.arguments[2]});
    case __NR_read:
        return read(descriptor, {call.pointer<std::byte>(1), call.arguments[2]});
    case __NR_writev:
        return write_pieces(call);
    case __NR_readv:
        return read_pieces(call);
    case __NR_fstat:
        return describe(descriptor, call.pointer<struct stat>(1));
    case __NR_newfstatat:
        if ((call.integer(3) & AT_EMPTY_PATH) != 0 && *call.pointer<const char>(1) == '\0') {
            return describe(descriptor, call.pointer<struct stat>(2));
        }
        return std::nullopt;
    case __NR_fcntl:
        return control(descriptor, call.integer(1));
    case __NR_close:
        return is_open(descriptor) && (closed[descriptor] = true) ? 0 : -EBADF;
    case __NR_ioctl:
        return is_open(descriptor) ? -ENOTTY : -EBADF;
    case __NR_lseek:
        return is_open(descriptor) ? -ESPIPE : -EBADF;
    case __NR_fsync:
    case __NR_fdatasync:
        return is_open(descriptor) ? -EINVAL : -EBADF;
    default:
        return std::nullopt;
    }
}

} // namespace barempi::liblinux
