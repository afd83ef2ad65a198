#include "test/lib/libmpi/fake/proxy.h"

#include "test/lib/libmpi/fake/network.h"

#include <cassert>
#include <cstring>

namespace barempi::mpi::fake {
namespace {

using Kind = channel::Routing::Kind;

constexpr size_t largest_push = 64 * kib;

Packet notice(int from, Kind kind, uint64_t value = 0) {
    return {from, {bytes_of(value).begin(), bytes_of(value).end()}, kind};
}

} // namespace

size_t Proxy::pushed_with(const Packet& packet) {
    const auto offer = load<channel::Offer>(packet.bytes, sizeof(channel::PacketStart));
    return offer && packet.bytes[0] == std::byte{1} && offer->number != 0
               ? std::min(offer->size, largest_push)
               : 0;
}

void Proxy::serve(int other, Kind kind, Bytes payload) {
    const formats::ProcessId process{static_cast<uint32_t>(other)};
    if (kind == Kind::watch) {
        Proxy& theirs = network_.proxy_of(other);
        theirs.has_finalized_ ? network_.send(rank_, notice(other, Kind::gone))
                              : theirs.watchers_.push_back(rank_);
    } else if (kind == Kind::expect) {
        foresee(other, expectations_.add(process, *load<channel::Expectation>(payload)));
    } else if (kind == Kind::forget) {
        expectations_.clear();
        deliver(notice(other, kind));
    } else {
        const auto read = *load<channel::Read>(payload);
        if (const auto known = foreseen_.extract({other, read.offer.number})) {
            assert(std::ranges::equal(bytes_of(known.mapped()), bytes_of(read)));
        } else if (read.receive != 0) {
            start(other, read);
        }
    }
}

void Proxy::deliver(Packet packet) {
    const int sender = packet.from;
    const auto read = expectations_.note(formats::ProcessId{static_cast<uint32_t>(sender)},
                                         packet.kind == Kind::packet ? packet.bytes : Bytes{});
    network_.from_proxy(rank_).push_back(std::move(packet));
    network_.give_news(rank_);
    foresee(sender, read);
}

void Proxy::note_finalized() {
    has_finalized_ = true;
    for (const int watcher : std::exchange(watchers_, {})) {
        network_.send(watcher, notice(rank_, Kind::gone));
    }
}

void Proxy::foresee(int sender, const std::optional<channel::Read>& read) {
    if (read) {
        foreseen_[{sender, read->offer.number}] = *read;
        network_.foreseen_reads++;
        start(sender, *read);
    }
}

void Proxy::start(int sender, const channel::Read& read) {
    auto finish = [=, this] {
        if (read.size > 0) {
            std::memcpy(pointer_to(read.address), pointer_to(read.offer.address), read.size);
        }
        deliver(notice(sender, Kind::done, read.receive));
        network_.send(sender, notice(rank_, Kind::done, read.offer.send));
    };
    // The pull has crossed while the first bytes did.
    read.size > largest_push || network_.cluster().seed
        ? network_.carry(sender, rank_, read.size - std::min(read.size, largest_push), finish)
        : network_.ask_proxy(rank_, [finish](Proxy& /*self*/) { finish(); });
}

} // namespace barempi::mpi::fake
