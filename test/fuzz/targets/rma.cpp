// RMA operations and changes to windows, from the ranks of a running job.
#include "test/fuzz/rig.h"

namespace barempi::fuzzing {
namespace {

using namespace mpi::rma;

/// Most numbers mean something only if they are small.
uint64_t small(Input& input, unsigned limit) {
    const auto choice = input.next<uint8_t>();
    return choice < 250 ? choice % limit : input.next<uint64_t>();
}

void append(std::vector<std::byte>& record, Bytes bytes) {
    record.insert(record.end(), bytes.begin(), bytes.end());
}

void change_window(Rig& rig, unsigned slot, uint64_t window, const Exposure& exposure) {
    const channel::SystemRequest request{channel::SystemRequest::Kind::expose,
                                         formats::launcher_caller, window};
    std::vector<std::byte> record;
    append(record, bytes_of(request));
    append(record, bytes_of(exposure));
    rig.send_as_rank(slot, {formats::ProcessId::launcher}, record);
}

std::vector<std::byte> any_operation(Input& input) {
    const Action action{
        pointer_to<MPI_ABI_Op>(address_of(MPI_OP_NULL) + small(input, 32)),
        pointer_to<MPI_ABI_Datatype>(address_of(MPI_DATATYPE_NULL) + small(input, 250)),
        input.next<uint8_t>() % 2 == 0, input.next<uint8_t>() % 2 == 0,
        input.next<uint8_t>() % 8 == 1};
    const Operation operation{static_cast<Operation::Kind>(small(input, 7)),
                              input.next<uint8_t>(),
                              static_cast<LockType>(small(input, 3)),
                              static_cast<uint32_t>(small(input, 3)),
                              small(input, 2),
                              0,
                              action};
    std::vector<std::byte> record;
    append(record, bytes_of(operation));
    size_t size = 0;
    for (uint32_t count = 0; count < std::min(operation.piece_count, 3U); count++) {
        const Piece piece{small(input, 250), 4 * small(input, 9)};
        append(record, bytes_of(piece));
        size += piece.size;
    }
    record.resize(record.size() + size * small(input, 3) % kib, std::byte{0x7f});
    return record;
}

} // namespace

void fuzz(Input input) {
    Rig rig;
    rig.start_usual_job();
    rig.run();
    change_window(rig, 0, 0, {Exposure::Change::open});
    change_window(rig, 0, 0, {Exposure::Change::attach, 0, 200});
    for (int count = 0; input.has_more() && count < 64; count++) {
        rig.run();
        const auto choice = input.next<uint8_t>();
        if (choice % 4 == 3) {
            change_window(
                rig, choice / 128, small(input, 2),
                {Exposure::Change{small(input, 4)}, small(input, 250), small(input, 250)});
        } else {
            rig.send_as_rank(choice / 128,
                             {formats::ProcessId{choice / 64U % 2}, channel::Routing::Kind::rma},
                             any_operation(input));
        }
    }
    rig.run();
}

} // namespace barempi::fuzzing
