#include "libmpi/rma/segment.h"

#include "libmpi/coll/internal.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace barempi::mpi::rma {

using channel::SystemRequest;

void Segment::open(Communicator& communicator, std::span<const int> neighbours, size_t size) {
    size_ = size;
    const bool is_first = neighbours[0] == communicator.rank();
    const uint64_t own = is_first ? make(communicator, neighbours) : 0;
    const uint64_t name = coll::gather_on_node(communicator, own)[0];
    coll::all_or_none(communicator, [&] {
        if (!is_first && name != 0) {
            join(name);
        }
        if (const std::string_view node = communicator.engine().self().node_name; address_ == 0) {
            fail(MPI_ERR_NO_MEM, "%.*s has no room for a window of %zu bytes, or has %zu already",
                 static_cast<int>(node.size()), node.data(), size, channel::most_segments);
        }
    });
    if (file_ >= 0) {
        ::close(std::exchange(file_, -1));
    }
}

/// Returns what the others need to join, or 0.
uint64_t Segment::make(Communicator& communicator, std::span<const int> neighbours) {
    if (neighbours.size() == 1) {
        map(-1);
        return 0;
    }
    if (!sys::on_node()) {
        file_ = memfd_create("barempi window", MFD_CLOEXEC);
        if (file_ >= 0 && ftruncate(file_, static_cast<off_t>(size_)) == 0) {
            map(file_);
        }
        return is_mapped_ ? static_cast<uint64_t>(getpid()) << 32 | file_ : 0;
    }
    channel::SlotSet slots{};
    for (const int rank : neighbours) {
        slots[*communicator.engine().transport.slot_of(communicator.partners()[rank])] = 1;
    }
    is_lent_ = true;
    return address_ =
               launcher_.call_proxy(SystemRequest::Kind::make_segment, size_, bytes_of(slots));
}

void Segment::join(uint64_t name) {
    if (sys::on_node()) {
        address_ = name;
        return;
    }
    const std::string path =
        "/proc/" + std::to_string(name >> 32) + "/fd/" + std::to_string(name & UINT32_MAX);
    file_ = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
    if (file_ < 0) {
        fail(MPI_ERR_RMA_SHARED, "cannot open the window's memory, %s: %m", path.c_str());
    }
    map(file_);
}

void Segment::map(int file) {
    const int flags = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    void* memory = mmap(nullptr, size_, PROT_READ | PROT_WRITE, flags, file, 0);
    is_mapped_ = memory != MAP_FAILED;
    address_ = is_mapped_ ? address_of(memory) : 0;
}

void Segment::close() {
    if (file_ >= 0) {
        ::close(std::exchange(file_, -1));
    }
    if (std::exchange(is_mapped_, false)) {
        munmap(pointer_to(address_), size_);
    }
    if (std::exchange(is_lent_, false)) {
        launcher_.call_proxy(SystemRequest::Kind::free_segment, address_);
    }
}

} // namespace barempi::mpi::rma
