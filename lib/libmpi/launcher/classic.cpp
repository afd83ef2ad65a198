#include "libmpi/launcher/classic.h"

#include <unistd.h>

namespace barempi::mpi {
namespace {

constexpr ProcessId classic_host{0};

} // namespace

ClassicStream::ClassicStream(Engine& engine) : engine_(engine), input_(&engine.pool) {
    engine.receiver.classic_host = engine.self().is_classic ? this : nullptr;
}

void ClassicStream::send(const Buffer& buffer) {
    const Staging copy(buffer);
    copy.pack();
    Transport& transport = engine_.transport;
    Peer& host = engine_.peers.at(classic_host);
    for (Bytes data = copy.bytes(); !data.empty();) {
        const size_t size = std::min(data.size(), transport.largest_packet(host));
        std::byte* room = nullptr;
        engine_.progress.wait([&] { return room || (room = transport.reserve(host, size)); });
        sys::copy(room, data.data(), size);
        transport.commit(host, size);
        data = data.subspan(size);
    }
}

void ClassicStream::receive(const Buffer& buffer) {
    const Staging copy(buffer);
    for (MutableBytes room = copy.bytes(); !room.empty();) {
        engine_.progress.wait([&] { return !input_.empty(); });
        const size_t size = std::min(room.size(), input_.size());
        room = put(room, Bytes(input_).first(size));
        input_.erase(input_.begin(), input_.begin() + static_cast<ptrdiff_t>(size));
    }
    copy.unpack(buffer.size);
}

void ClassicStream::take(Bytes record) noexcept {
    input_.insert(input_.end(), record.begin(), record.end());
}

void await_classic_neighbour(Engine& engine, ProcessId process) {
    if (process == classic_host) {
        fail(MPI_ERR_UNSUPPORTED_OPERATION, "only MPI_Send and MPI_Recv reach a classic rank 0");
    }
    const Nanoseconds deadline = sys::now() + 3 * second;
    while (!engine.transport.slot_of(process)) {
        if (sys::now() > deadline) {
            fail(MPI_ERR_RANK, "rank %d is not on this node, and a classic job reaches no other",
                 static_cast<int>(process));
        }
        engine.progress.catch_up();
        usleep(1000);
    }
}

} // namespace barempi::mpi
