#include "libmpi/comm/communicator.h"

#include "libmpi/launcher/classic.h"

namespace barempi::mpi {

Communicator::Communicator(Engine& engine, ContextId own_context, LocalGroup local,
                           ProcessMap remote)
    : context(own_context), engine_(engine), local_(std::move(local)), remote_(std::move(remote)),
      recent_partners_(partner_count()) {}

[[gnu::noinline]] Peer& Communicator::connect(ProcessId process) {
    if (is_classic) {
        await_classic_neighbour(engine_, process);
    }
    return engine_.peers.at(process);
}

[[gnu::noinline]] Peer& Communicator::member_of_either_group(int index) {
    return index < size() ? connect(local_.processes[index]) : partner(index - size());
}

} // namespace barempi::mpi
