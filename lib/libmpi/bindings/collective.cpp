#include "libmpi/bindings/collective.h"

namespace barempi::mpi {
namespace {

class Collective final : public Task {
  public:
    Collective() { kind = Kind::collective; }

    void report(const Request& /*request*/, MPI_Status* status) override {
        set_status(status, empty_envelope, 0);
        round->check();
    }

    std::optional<Round> round;
};

} // namespace

int start_collective(const char* function, MPI_Comm comm, Kind kind, MPI_Request* request,
                     FunctionRef<void(Round&)> body) {
    return guarded(function, comm, [&] {
        Communicator& communicator = communicator_of(comm);
        MPI_Request& handle = REQUIRED(request);
        Operations::Entry& operation = new_request(std::make_unique<Collective>(), comm);
        try {
            auto& round = static_cast<Collective&>(*operation.task).round;
            body(round.emplace(communicator, kind, &operation.request));
            round->finish();
        } catch (...) {
            runtime().remove(operation);
            // Nothing has been sent, so a rank that lacked memory can call again.
            communicator.collectives_begun -= current_error().code == MPI_ERR_NO_MEM ? 1 : 0;
            throw;
        }
        handle = operation.handle();
    });
}

Buffer Spread::block(size_t index) const {
    if (form != Form::even) {
        REQUIRED(counts);
        offsets ? (void)0 : (void)REQUIRED(displacements);
    }
    const int length = form == Form::even ? count : counts[index];
    if (length == 0 && (form == Form::typed || type == MPI_DATATYPE_NULL)) {
        return {};
    }
    MPI_Datatype handle = form == Form::typed ? (&REQUIRED(types))[index] : type;
    const size_t checked = checked_count(length);
    const int64_t place = form == Form::even ? static_cast<int64_t>(index) * count
                          : offsets          ? offsets[index]
                                             : displacements[index];
    if (const size_t unit = dense_size_of(base, length, handle); unit != 0) [[likely]] {
        return {pointer_to(address_of(base) + (form == Form::typed ? place : place * unit)),
                checked * unit};
    }
    const Datatype& element = committed_datatype_of(handle);
    return checked_buffer(base, checked, element,
                          form == Form::typed ? place : place * element.extent());
}

Blocks Spread::blocks(Round& round, size_t block_count,
                      MutableBytes (Round::*stage)(const Buffer&)) const {
    const Blocks all = round.make_blocks(block_count);
    for (size_t index = 0; index < block_count; index++) {
        all[index] = (round.*stage)(block(index));
    }
    return all;
}

} // namespace barempi::mpi
