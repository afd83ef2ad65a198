#include "libmpi/classic.h"

#include "libmpi/error.h"

#include <unistd.h>

namespace barempi::mpi::classic {

void send_to_host(Engine& engine, Bytes data) {
    Transport& transport = engine.transport();
    Route& host = engine.peer(formats::ProcessId{0});
    while (!data.empty()) {
        const size_t size = std::min(data.size(), transport.largest_packet(host));
        std::byte* room = nullptr;
        engine.wait([&] { return room || (room = transport.reserve(host, size, false)); });
        sys::copy(room, data.data(), size);
        transport.commit(host, size);
        data = data.subspan(size);
    }
}

void receive_from_host(Engine& engine, MutableBytes data) {
    std::pmr::vector<std::byte>& input = engine.classic_input();
    while (!data.empty()) {
        engine.wait([&] { return !input.empty(); });
        const size_t size = std::min(data.size(), input.size());
        data = put(data, Bytes(input).first(size));
        input.erase(input.begin(), input.begin() + static_cast<ptrdiff_t>(size));
    }
}

void await_neighbour(Engine& engine, int rank) {
    if (rank == 0) {
        fail(MPI_ERR_UNSUPPORTED_OPERATION, "only MPI_Send and MPI_Recv reach a classic rank 0");
    }
    const Nanoseconds deadline = sys::now() + 3 * second;
    while (!engine.transport().slot_of(formats::ProcessId{static_cast<uint32_t>(rank)})) {
        if (sys::now() > deadline) {
            fail(MPI_ERR_RANK, "rank %d is not on this node, and a classic job reaches no other",
                 rank);
        }
        engine.catch_up();
        usleep(1000);
    }
}

} // namespace barempi::mpi::classic
