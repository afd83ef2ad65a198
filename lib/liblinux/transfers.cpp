// Reading and writing. A rank's standard streams and files go through the proxy to mpirun, and a
// server's output to the log. A write to a file returns once the host has it, so errors are exact
// and another rank that is then told of it finds it there.
#include "liblinux/descriptors.h"
#include "liblinux/pipe.h"
#include "liblinux/signal_queue.h"

#include <linux/uio.h>

namespace barempi::liblinux {
namespace {

using formats::FileRequest;
using Kind = OpenFile::Kind;
using Operation = FileRequest::Kind;

int64_t advanced(int64_t offset, size_t done) {
    return offset < 0 ? offset : offset + static_cast<int64_t>(done);
}

int64_t write_to(OpenFile& file, MutableBytes bytes, int64_t offset) {
    if (!file.is_writable()) {
        return -EBADF;
    }
    if (file.is_host()) {
        return proxy::transfer(Operation::write, file.number, bytes, offset);
    }
    if (file.is_stream() && offset >= 0) {
        return -ESPIPE;
    }
    if (file.pipe) {
        return file.pipe->write(bytes, file.blocks());
    }
    if (file.is_stream() && !process.block) {
        sys::kernel::log(as_text(bytes));
    } else if (file.is_stream() && !bytes.empty()) {
        channel::in_parts(bytes, [&](Bytes part, bool) {
            proxy::tell(proxy::Kind::write, file.kind == Kind::error ? 2 : 1, part);
        });
    }
    return static_cast<int64_t>(bytes.size());
}

int64_t read_input(MutableBytes out, bool blocks) {
    return out.empty() ? 0
                       : wait_unless_signalled([&] { return Answer(proxy::take_input(out)); },
                                               {.blocks = blocks, .for_input = true});
}

using Transfer = int64_t (*)(OpenFile&, MutableBytes, int64_t);

int64_t whole(Transfer transfer, const Call& call, bool has_offset) {
    const FileRef file = file_at(call.integer(0));
    const auto offset = has_offset ? static_cast<int64_t>(call.arguments[3]) : -1;
    return has_offset && offset < 0 ? -EINVAL
           : !file                  ? -EBADF
                   : transfer(*file, {call.pointer<std::byte>(1), call.arguments[2]}, offset);
}

int64_t in_pieces(Transfer transfer, const Call& call, bool has_offset) {
    const FileRef file = file_at(call.integer(0));
    const auto offset = has_offset ? static_cast<int64_t>(call.arguments[3]) : -1;
    if (!file || call.integer(2) < 0 || (has_offset && offset < 0)) {
        return file ? -EINVAL : -EBADF;
    }
    int64_t total = 0;
    for (const iovec& piece : std::span(call.pointer<const iovec>(1), call.integer(2))) {
        const int64_t moved =
            transfer(*file, {static_cast<std::byte*>(piece.iov_base), piece.iov_len},
                     advanced(offset, total));
        if (moved < 0) {
            return total > 0 ? total : moved;
        }
        total += moved;
        // A stream is read only once, because a second read might wait for ever.
        if (static_cast<size_t>(moved) < piece.iov_len ||
            (file->is_stream() && file->is_readable() && total > 0)) {
            break;
        }
    }
    return total;
}

/// Passes a call about a descriptor on to mpirun. If the descriptor is not a file on the host, it
/// returns `otherwise`.
int64_t forward(const Call& call, Operation request, int64_t otherwise, MutableBytes out = {},
                size_t first_argument = 1) {
    const FileRef file = file_at(call.integer(0));
    if (!file || !file->is_file()) {
        return file ? otherwise : -EBADF;
    }
    FileRequest asked{.kind = request, .file = file->number, .empty_is_file = 1};
    std::copy_n(call.arguments.begin() + first_argument, asked.numbers.size(),
                asked.numbers.begin());
    return proxy::ask_files(asked, {}, out);
}

int64_t seek(const Call& call) {
    const FileRef file = file_at(call.integer(0));
    return file && file->has_position()
               ? file->seek(static_cast<int64_t>(call.arguments[1]), call.integer(2))
               : forward(call, Operation::seek, file && file->is_stream() ? -ESPIPE : 0);
}

int64_t list(const Call& call) {
    const FileRef file = file_at(call.integer(0));
    const MutableBytes out{call.pointer<std::byte>(1), static_cast<uint32_t>(call.arguments[2])};
    return file && file->has_position() ? file->list(out)
                                        : forward(call, Operation::list, -ENOTDIR, out, 2);
}

} // namespace

int64_t read_from(OpenFile& file, MutableBytes out, int64_t offset) {
    if (!file.is_readable() || (file.is_stream() && offset >= 0)) {
        return file.is_readable() ? -ESPIPE : -EBADF;
    }
    switch (file.kind) {
    case Kind::host:
        return proxy::transfer(Operation::read, file.number, out, offset);
    case Kind::cached:
    case Kind::generated:
        return file.read(out, offset);
    case Kind::input:
        return read_input(out, file.blocks());
    case Kind::pipe:
        return file.pipe->read(out, file.blocks());
    case Kind::zero:
        __builtin_memset(out.data(), 0, out.size());
        return static_cast<int64_t>(out.size());
    case Kind::random:
        sys::kernel::random(out);
        return static_cast<int64_t>(out.size());
    default:
        return 0;
    }
}

Answer transfer_call(const Call& call) {
    switch (call.number) {
    case __NR_write:
    case __NR_pwrite64:
        return whole(write_to, call, call.number == __NR_pwrite64);
    case __NR_read:
    case __NR_pread64:
        return whole(read_from, call, call.number == __NR_pread64);
    case __NR_writev:
    case __NR_pwritev:
        return in_pieces(write_to, call, call.number == __NR_pwritev);
    case __NR_readv:
    case __NR_preadv:
        return in_pieces(read_from, call, call.number == __NR_preadv);
    case __NR_lseek:
        return seek(call);
    case __NR_fsync:
    case __NR_fdatasync:
        return forward(call, Operation::sync, -EINVAL);
    case __NR_ftruncate:
        return forward(call, Operation::truncate, -EINVAL);
    case __NR_fallocate:
        return forward(call, Operation::allocate, -ENODEV);
    case __NR_fchmod:
        return forward(call, Operation::set_mode, -EPERM);
    case __NR_getdents64:
        return list(call);
    default:
        return std::nullopt;
    }
}

} // namespace barempi::liblinux
