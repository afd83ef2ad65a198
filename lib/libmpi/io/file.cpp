#include "libmpi/io/file.h"

#include "libmpi/coll/internal.h"
#include "libmpi/comm/context_ids.h"
#include "libmpi/io/two_phase.h"
#include "libmpi/launcher/client.h"

#include <climits>
#include <fcntl.h>
#include <numeric>
#include <unistd.h>

namespace barempi::mpi::io {
namespace {

using coll::all_or_none;
using coll::check_same;
using coll::value_of_rank;

int flags_for(int mode) {
    constexpr int access = MPI_MODE_RDONLY | MPI_MODE_RDWR | MPI_MODE_WRONLY;
    constexpr int known = 2 * MPI_MODE_WRONLY - 1;
    const char* fault =
        (mode & ~known) != 0 ? "has unknown bits"
        : !std::has_single_bit(static_cast<unsigned>(mode & access))
            ? "must have one of MPI_MODE_RDONLY, MPI_MODE_RDWR and MPI_MODE_WRONLY"
        : (mode & MPI_MODE_RDONLY) != 0 && (mode & (MPI_MODE_CREATE | MPI_MODE_EXCL)) != 0
            ? "creates a file that is only to be read"
        : (mode & MPI_MODE_RDWR) != 0 && (mode & MPI_MODE_SEQUENTIAL) != 0
            ? "has both MPI_MODE_RDWR and MPI_MODE_SEQUENTIAL"
            : nullptr;
    if (fault) {
        fail(MPI_ERR_AMODE, "the access mode %s", fault);
    }
    return (mode & MPI_MODE_RDONLY) != 0 ? O_RDONLY
           : (mode & MPI_MODE_RDWR) != 0 ? O_RDWR
                                         : O_WRONLY;
}

/// The program may change its directory before it closes the file.
std::string absolute(const std::string& path) {
    std::array<char, PATH_MAX> directory{};
    return path.starts_with('/') || !getcwd(directory.data(), directory.size())
               ? path
               : directory.data() + ('/' + path);
}

} // namespace

void File::open(const std::string& path, int mode) {
    Communicator& all = *communicator;
    check_same(all, mode, "the access mode");
    const int flags = flags_for(mode_ = mode);
    int64_t start = 0;
    all_or_none(all, [&] {
        if (all.rank() == 0) {
            const int creation = O_CREAT | ((mode & MPI_MODE_EXCL) != 0 ? O_EXCL : 0);
            host_.open(path, flags | ((mode & MPI_MODE_CREATE) != 0 ? creation : 0));
            start = (mode & MPI_MODE_APPEND) != 0 ? host_.size() : 0;
            path_to_delete_ = (mode & MPI_MODE_DELETE_ON_CLOSE) != 0 ? absolute(path) : "";
        }
    });
    all_or_none(all, [&] { all.rank() == 0 ? void() : host_.open(path, flags); });
    const Datatype& byte = *find_predefined(MPI_BYTE);
    view_.emplace(0, byte, byte, Representation::native(), false);
    position_ = shared_base_ = value_of_rank(all, 0, start);
    // The counter is named after a descriptor, which is used again, so that mpirun keeps few. Its
    // eras are named after a context, which never is, so that a new file finds it at 0.
    counter_ = value_of_rank(
        all, 0, static_cast<uint64_t>(all.engine().self().id) << 32 | host_.descriptor());
    era_ = uint64_t{serial_of(all.context)} << 32;
}

void File::close() {
    all_or_none(*communicator, [&] { host_.close(); });
    if ((mode_ & MPI_MODE_DELETE_ON_CLOSE) != 0) {
        all_or_none(*communicator,
                    [&] { path_to_delete_.empty() ? void() : HostFile::remove(path_to_delete_); });
    }
}

void File::check_access(bool writes) const {
    if ((mode_ & (writes ? MPI_MODE_RDONLY : MPI_MODE_WRONLY)) != 0) {
        fail(writes ? MPI_ERR_READ_ONLY : MPI_ERR_ACCESS, "%.150s is open only for %s",
             communicator->name.c_str(), writes ? "reading" : "writing");
    }
}

void File::check_seekable() const {
    if ((mode_ & MPI_MODE_SEQUENTIAL) != 0) {
        fail(MPI_ERR_UNSUPPORTED_OPERATION, "the file is open with MPI_MODE_SEQUENTIAL");
    }
}

void File::resize(int64_t size, bool only_reserves) {
    check_same(*communicator, size, "the size");
    check_access(true);
    check_seekable();
    if (size < 0) {
        fail(MPI_ERR_ARG, "the size %ld is negative", size);
    }
    all_or_none(*communicator, [&] {
        if (communicator->rank() == 0) {
            only_reserves ? host_.reserve(size) : host_.resize(size);
        }
    });
}

/// All ranks' writes are in one file on the host, so one of them syncs for all.
void File::sync() {
    coll::synchronize(*communicator);
    all_or_none(*communicator, [&] { communicator->rank() == 0 ? host_.sync() : void(); });
}

void File::set_view(int64_t displacement, FunctionRef<View(int64_t)> make) {
    const bool is_sequential = (mode_ & MPI_MODE_SEQUENTIAL) != 0;
    if (is_sequential) {
        coll::synchronize(*communicator);
    }
    std::optional<View> made;
    all_or_none(*communicator, [&] {
        if (is_sequential && displacement == MPI_DISPLACEMENT_CURRENT) {
            displacement = view_->byte_offset(shared_position());
        } else if (displacement < 0) {
            fail(MPI_ERR_ARG, "the displacement %ld is negative", displacement);
        }
        made = make(displacement);
    });
    view_ = std::move(made);
    reset_shared(position_ = 0);
}

void File::set_atomic(bool is_atomic) {
    check_same(*communicator, is_atomic ? 1 : 0, "the flag");
    is_atomic_ = is_atomic;
}

int64_t File::resolve(int64_t offset, int whence, FunctionRef<int64_t()> current) const {
    check_seekable();
    if (whence != MPI_SEEK_SET && whence != MPI_SEEK_CUR && whence != MPI_SEEK_END) {
        fail(MPI_ERR_ARG, "whence is not MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END");
    }
    offset += whence == MPI_SEEK_CUR   ? current()
              : whence == MPI_SEEK_END ? view_->end_of(size())
                                       : 0;
    if (offset < 0) {
        fail(MPI_ERR_ARG, "the position would be %ld, before the view's start", offset);
    }
    return offset;
}

int64_t File::position() const {
    check_seekable();
    return position_;
}

void File::seek(int64_t offset, int whence) {
    position_ = resolve(offset, whence, [&] { return position_; });
}

void File::seek_shared(int64_t offset, int whence) {
    check_same(*communicator, offset, "the offset");
    all_or_none(*communicator, [&] {
        if (communicator->rank() == 0) {
            offset = resolve(offset, whence, [&] { return shared_position(); });
        }
    });
    reset_shared(value_of_rank(*communicator, 0, offset));
}

/// Call it only when every rank has finished with the last era.
void File::reset_shared(int64_t position) {
    shared_base_ = position;
    era_++;
}

/// Returns where the pointer was.
int64_t File::advance_shared(int64_t count) {
    if (communicator->size() == 1) {
        return std::exchange(shared_base_, shared_base_ + count);
    }
    return shared_base_ +
           launcher_.call(formats::launcher::FetchAndAdd{counter_, era_, count}, MPI_ERR_IO).number;
}

/// Moves the pointer past `count` etypes, and returns the position of the first.
int64_t File::claim(const Access& access, int64_t count) {
    switch (access.pointer) {
    case Pointer::given:
        return resolve(access.offset, MPI_SEEK_SET, [&] { return position_; });
    case Pointer::individual:
        return std::exchange(position_, position() + count);
    case Pointer::shared:
        return advance_shared(count);
    case Pointer::ordered:
        break;
    }
    const std::vector<int64_t> counts = coll::gather_all(*communicator, count);
    auto sum = [&](int ranks) {
        return std::accumulate(counts.begin(), counts.begin() + ranks, 0L);
    };
    const int64_t start = communicator->rank() == 0 ? advance_shared(sum(communicator->size())) : 0;
    return value_of_rank(*communicator, 0, start) + sum(communicator->rank());
}

size_t File::move(const Access& access, Pieces pieces, MutableBytes data) {
    if (access.is_collective && !is_atomic_ && communicator->size() > 1) {
        if (auto moved = transfer_together(*communicator, host_, access.writes, pieces, data)) {
            return *moved;
        }
    }
    size_t moved = pieces.empty() ? 0 : data.size();
    auto work = [&] {
        access.writes ? host_.write(pieces, data.data())
                      : void(moved = host_.read(pieces, data.data()));
    };
    if (is_atomic_ && !pieces.empty()) {
        const int64_t begin = std::ranges::min(pieces, {}, &FilePiece::offset).offset;
        const int64_t end = std::ranges::max(pieces, {}, &FilePiece::end).end();
        host_.while_locked({begin, end - begin}, access.writes, work);
    } else {
        work();
    }
    return moved;
}

size_t File::transfer(const Access& access, const Elements& elements, const Buffer& buffer) {
    check_access(access.writes);
    const Representation& representation = *view_->representation;
    const Representation::Convert& convert =
        access.writes ? representation.write : representation.read;
    const int64_t unit = representation.in_file(elements.type)->size;
    const int64_t size = unit * static_cast<int64_t>(elements.count);
    if (!convert && unit != elements.type.size) {
        fail(MPI_ERR_CONVERSION, "the data has another size in the file, and nothing converts it");
    }
    const bool needs_copy = convert || buffer.layout;
    const auto copy = std::make_unique_for_overwrite<std::byte[]>(needs_copy ? size : 0);
    const MutableBytes data = needs_copy ? MutableBytes(copy.get(), size) : buffer.bytes();
    if (access.writes && needs_copy && size > 0) {
        convert ? convert(elements, data.data()) : buffer.pack(data.data());
    }

    const size_t moved =
        move(access, view_->pieces(claim(access, view_->etypes_in(size)), size), data);

    if (!convert || moved == 0) {
        if (!access.writes && needs_copy && moved > 0) {
            buffer.unpack(data.first(moved));
        }
        return moved;
    }
    const Elements whole{elements.base, moved / unit, elements.handle, elements.type};
    if (!access.writes) {
        convert(whole, data.data());
    }
    return whole.count * elements.type.size;
}

} // namespace barempi::mpi::io
