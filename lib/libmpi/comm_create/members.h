// What the ways of making a communicator share. Each of them is collective, and its arguments have
// been checked.
#pragma once

#include "libmpi/comm/communicator.h"
#include "libmpi/comm/context_ids.h"

namespace barempi::mpi {

/// This process, as a member of a new communicator.
inline Member new_member(const Engine& engine, ContextIds& context_ids) {
    return {engine.self().id, context_ids.allocate()};
}

/// This process is among the `local` members.
inline std::shared_ptr<Communicator> make_communicator(Engine& engine,
                                                       std::span<const Member> local,
                                                       std::span<const Member> remote = {}) {
    const auto own = std::ranges::find(local, engine.self().id, &Member::process);
    return std::make_shared<Communicator>(engine, local, own - local.begin(), remote);
}

/// A communicator for one collective, in another of the contexts that its members have already.
inline std::shared_ptr<Communicator> make_temporary(Engine& engine, std::span<const Member> members,
                                                    uint32_t tag) {
    auto communicator = make_communicator(engine, members);
    communicator->collectives_begun = tag;
    return communicator;
}

} // namespace barempi::mpi
