#include "libmpi/construction.h"

#include "libmpi/collectives/movement.h"
#include "libmpi/runtime.h"

namespace barempi::mpi {
namespace {

using collectives::Kind;
using collectives::Round;
using collectives::share_values;

struct Applicant {
    Member member;
    int color;
    int key;
};

Member new_member() {
    return {Attachment::get().process(), active_runtime->new_context()};
}

std::vector<Member> chosen(std::span<Applicant> applicants, int color) {
    std::ranges::stable_sort(applicants, {}, &Applicant::key);
    std::vector<Member> members;
    for (const Applicant& applicant : applicants) {
        if (applicant.color == color) {
            members.push_back(applicant.member);
        }
    }
    return members;
}

std::shared_ptr<Communicator> make(std::span<const Member> local,
                                   std::span<const Member> remote = {}) {
    const auto own = std::ranges::find(local, Attachment::get().process(), &Member::process);
    return std::make_shared<Communicator>(active_runtime->engine, local, own - local.begin(),
                                          remote);
}

/// A communicator for one collective, in another of the contexts that its members have already.
std::shared_ptr<Communicator> makeshift(std::span<const Member> members, uint32_t tag) {
    auto communicator = make(members);
    communicator->collectives_begun = tag;
    return communicator;
}

struct Meeting {
    Error error{MPI_SUCCESS, {}};
    uint64_t remote_size = 0;
};

std::vector<Member> trade_members(const Bridge& bridge, std::span<const Member> local) {
    const std::array leaders{Member{Attachment::get().process(), bridge.own_context}, bridge.other};
    const auto pair = makeshift(leaders, bridge.tag);
    Round round(*pair, Kind::construction);
    uint64_t count = 0;
    round.swap(1, bytes_of(uint64_t{local.size()}), 1, mutable_bytes_of(count));
    std::vector<Member> remote(count);
    round.swap(1, std::as_bytes(local), 1, std::as_writable_bytes(std::span(remote)));
    return remote;
}

} // namespace

std::shared_ptr<Communicator> split(Communicator& parent, int color, int key) {
    Round round(parent, Kind::construction);
    const auto all = share_values(round, Applicant{new_member(), color, key});
    if (color == MPI_UNDEFINED) {
        return nullptr;
    }
    const auto remote = chosen(all.subspan(parent.size()), color);
    if (parent.is_inter() && remote.empty()) {
        return nullptr;
    }
    return make(chosen(all.first(parent.size()), color), remote);
}

/// If both groups say the same, the one whose leader is the older process comes first.
std::shared_ptr<Communicator> merge(Communicator& inter, bool high) {
    Round round(inter, Kind::construction);
    const auto all = share_values(round, Applicant{new_member(), 0, high ? 1 : 0});
    const auto remote = all.begin() + inter.size();
    if (remote->member.process < all.front().member.process) {
        std::ranges::rotate(all, remote);
    }
    return make(chosen(all, 0));
}

std::shared_ptr<Communicator> gather_subgroup(Communicator& parent, std::span<const int> ranks,
                                              int tag) {
    std::vector<Member> members;
    for (int rank : ranks) {
        Member& member = members.emplace_back(parent.contacts()[rank]);
        member.context += static_cast<uint32_t>(Traffic::subgroup) - 1;
    }
    return split(*makeshift(members, tag), 0, 0);
}

/// The exchange comes first, so that a rank without memory for the copy keeps nobody waiting.
std::shared_ptr<Communicator> duplicate(Round& round) {
    Communicator& parent = round.communicator();
    const Member own = new_member();
    const auto contexts = share_values(round, own.context);
    std::vector<Member> members(parent.contacts().begin(), parent.contacts().end());
    members[parent.rank()] = own;
    auto copy =
        make(std::span(members).first(parent.size()), std::span(members).subspan(parent.size()));
    copy->topology = parent.topology;
    if (round.is_recording()) {
        round.keep(copy);
    }
    round.then([contacts = copy->contacts(), contexts] {
        for (size_t index = 0; index < contexts.size(); index++) {
            contacts[index].context = contexts[index];
        }
    });
    return copy;
}

std::shared_ptr<Communicator> duplicate(Communicator& parent) {
    Round round(parent, Kind::construction);
    return duplicate(round);
}

std::shared_ptr<Communicator> join_groups(Communicator& local, int leader,
                                          FunctionRef<Bridge()> find_bridge) {
    Round round(local, Kind::construction);
    const auto members = share_values(round, new_member());
    Meeting meeting;
    std::vector<Member> remote;
    if (local.rank() == leader) {
        try {
            remote = trade_members(find_bridge(), members);
        } catch (...) {
            meeting.error = current_error();
        }
        meeting.remote_size = remote.size();
    }
    collectives::bcast(round, mutable_bytes_of(meeting), leader);
    if (meeting.error.code != MPI_SUCCESS) {
        fail(meeting.error.code, "%s", meeting.error.text.data());
    }
    remote.resize(meeting.remote_size);
    collectives::bcast(round, std::as_writable_bytes(std::span(remote)), leader);
    auto inter = make(members, remote);
    if (std::ranges::count(ranks_in(inter->local_group(), inter->partner_group()), MPI_UNDEFINED) !=
        local.size()) {
        fail(MPI_ERR_COMM, "the two groups have a process in common");
    }
    return inter;
}

} // namespace barempi::mpi
