#include "server/mpiproxy/transfers.h"

namespace barempi::proxy {
namespace {

using Kind = channel::Routing::Kind;

/// About what a fast link carries in a round trip.
constexpr uint64_t largest_push = 64 * kib;
constexpr size_t most_stashed = 512 * kib;
/// From one node. It bounds the memory of both proxies.
constexpr unsigned most_reads = 256;

struct Pull {
    uint64_t number;
    uint64_t address;
    uint64_t size;
    uint64_t window;
};

JobFailure damaged_record() {
    return {Reason::other, "a record about a long message is damaged"};
}

template <Plain T> T required(Bytes payload, size_t offset = 0) {
    const auto value = load<T>(payload, offset);
    if (!value) {
        throw damaged_record();
    }
    return *value;
}

channel::Offer offer_in(Bytes packet) {
    return required<channel::Offer>(packet, sizeof(channel::PacketStart));
}

} // namespace

void Transfers::read(uint32_t owner, uint64_t address, MutableBytes out) {
    const Rank* rank = ranks_.find(owner);
    if (!rank) {
        throw JobFailure(Reason::other, "rank " + std::to_string(owner) +
                                            " has ended before its send was complete");
    }
    rank->read(address, out);
}

/// Nothing tells a target that its link is through with a get. So once the window is gone, the link
/// can only be repeating bytes that have arrived, and it does not matter what they are.
void Transfers::WindowLender::read(uint32_t owner, uint64_t address, MutableBytes out) {
    const Rank* rank = transfers.ranks_.find(owner);
    if (rank && transfers.node_.core.read(rank->slot(), address, out)) {
        return;
    }
    rank && rank->windows.expose(address, out.size()) ? rank->read(address, out, Rank::Use::window)
                                                      : (void)std::ranges::fill(out, std::byte{0});
}

/// On a busy link the first bytes would only wait, and the round trip costs nothing.
void Transfers::offer(uint16_t node, RecordHeader header, Bytes packet, Nanoseconds now) {
    const channel::Offer offer = offer_in(packet);
    const bool is_idle = peers_.backlog(node) < largest_push / 2;
    peers_.send(node, header, packet, now,
                {this, static_cast<uint32_t>(header.from), offer.address,
                 is_idle ? std::min(offer.size, largest_push) : 0});
}

Transfers::Source& Transfers::source_of(const Name& name) {
    return sources_[placement_.node_of(static_cast<uint32_t>(name.sender))];
}

bool Transfers::serve(Rank& rank, channel::Routing routing, Bytes payload, Nanoseconds now) {
    const formats::ProcessId receiver{rank.number()};
    if (routing.kind == Kind::read) {
        const auto read = required<channel::Read>(payload);
        return take_read({routing.process, receiver, read.offer.number}, read, now);
    }
    if (routing.kind == Kind::forget) {
        rank.expectations.clear();
        rank.deliver(routing, {});
    } else if (const auto read = rank.expectations.add(routing.process,
                                                       required<channel::Expectation>(payload))) {
        try_to_start({routing.process, receiver, read->offer.number}, *read, now);
    }
    return true;
}

bool Transfers::try_to_put(formats::ProcessId origin, formats::ProcessId target,
                           const ExposedWindows::Window& window, Bytes payload, Nanoseconds now) {
    auto read = required<channel::Read>(payload);
    if (ranks_.find(static_cast<uint32_t>(origin))) {
        throw damaged_record();
    }
    if (!window.regions.covers({read.address, read.size})) {
        throw outside_of_window(origin, target);
    }
    read.address += window.base;
    read.receive = 0;
    const Name name{origin, target, read.offer.number};
    return try_to_start(name, read, now) && take_read(name, read, now);
}

bool Transfers::take_read(const Name& name, const channel::Read& read, Nanoseconds now) {
    const auto known = inbound_.find(name);
    const bool has_started = known != inbound_.end() && known->second.read;
    if (!has_started && read.receive != 0 && !try_to_start(name, read, now)) {
        return false;
    }
    if (const auto place = inbound_.find(name); place != inbound_.end()) {
        Inbound& inbound = place->second;
        inbound.rank_has_asked = true;
        if (!inbound.read || inbound.arrived == inbound.end) {
            drop_stash(inbound);
            inbound_.erase(place);
        }
    }
    return true;
}

bool Transfers::try_to_start(const Name& name, const channel::Read& read, Nanoseconds now) {
    Source& source = source_of(name);
    if (source.reads == most_reads) {
        return false;
    }
    const Place place = inbound_.try_emplace(name).first;
    Inbound& inbound = place->second;
    if (inbound.read || read.size > read.offer.size) {
        throw damaged_record();
    }
    source.reads++;
    inbound.read = read;
    write(name, read, 0, inbound.stash);
    drop_stash(inbound);
    if (inbound.end < read.size) {
        const Pull pull{name.number, read.offer.address + inbound.end, read.size - inbound.end,
                        read.offer.window};
        peers_.send(placement_.node_of(static_cast<uint32_t>(name.sender)),
                    {name.receiver, name.sender, Kind::pull}, bytes_of(pull), now);
        inbound.end = read.size;
    }
    finish_if_whole(place, now);
    return true;
}

void Transfers::drop_stash(Inbound& inbound) {
    stashed_ -= std::exchange(inbound.stash, {}).capacity();
}

/// It drops what a truncating receive has no room for.
void Transfers::write(const Name& name, const channel::Read& read, uint64_t offset, Bytes bytes) {
    const Rank* rank = ranks_.find(static_cast<uint32_t>(name.receiver));
    if (rank && offset < read.size && !bytes.empty()) {
        rank->write(read.address + offset, bytes.first(std::min(bytes.size(), read.size - offset)),
                    read.receive != 0 ? Rank::Use::message : Rank::Use::window);
    }
}

/// The packet with the sender's `done` also acknowledges the data, so its proxy is through with the
/// buffer by the time that the rank hears of it.
void Transfers::finish_if_whole(Place place, Nanoseconds now) {
    const auto& [name, inbound] = *place;
    if (inbound.arrived < inbound.end) {
        return;
    }
    source_of(name).reads--;
    if (inbound.read->offer.send != 0) {
        peers_.send(placement_.node_of(static_cast<uint32_t>(name.sender)),
                    {name.receiver, name.sender, Kind::done}, bytes_of(inbound.read->offer.send),
                    now);
    }
    if (Rank* rank = ranks_.find(static_cast<uint32_t>(name.receiver));
        rank && inbound.read->receive != 0) {
        rank->deliver({name.sender, Kind::done}, bytes_of(inbound.read->receive));
        ranks_.mark_pending(*rank);
    }
    if (inbound.rank_has_asked) {
        inbound_.erase(place);
    }
}

void Transfers::take(uint16_t node, RecordHeader header, Bytes payload, Nanoseconds now) {
    Source& source = sources_[node];
    source.bulk_left = header.bulk_size;
    if (header.kind == Kind::offer) {
        take_offer(source, header, payload, now);
        return;
    }
    source.name = {header.from, header.to, required<uint64_t>(payload)};
    if (header.kind == Kind::pull) {
        take_pull(node, header, payload, now);
    }
}

void Transfers::take_pull(uint16_t node, RecordHeader header, Bytes payload, Nanoseconds now) {
    const auto pull = required<Pull>(payload);
    wire::Loan loan{this, static_cast<uint32_t>(header.to), pull.address, pull.size};
    if (pull.window != 0) {
        Rank* rank = ranks_.find(loan.owner);
        const ExposedWindows::Window* window = rank ? rank->windows.find(pull.window) : nullptr;
        if (!window || !window->regions.covers({pull.address, pull.size})) {
            throw outside_of_window(header.from, header.to);
        }
        loan.lender = &windows_;
        loan.address += window->base;
    }
    peers_.stream(node, {header.to, header.from, Kind::data}, pull.number, loan, now);
}

void Transfers::take_offer(Source& source, RecordHeader header, Bytes packet, Nanoseconds now) {
    source.name = {header.from, header.to, offer_in(packet).number};
    if (header.bulk_size > largest_push || inbound_.contains(source.name)) {
        throw damaged_record();
    }
    const Rank* rank = ranks_.find(static_cast<uint32_t>(header.to));
    const bool may_read =
        rank && !rank->has_finalized() && !rank->has_ended() && node_.core.reaches_ranks();
    const bool is_expected =
        may_read && source.reads < most_reads && rank->expectations.expects(header.from, packet);
    const bool has_room = stashed_ + header.bulk_size <= most_stashed &&
                          node_.core.resources().free_for_ranks() >= header.bulk_size;
    if (header.bulk_size > 0 && may_read && (is_expected || has_room)) {
        Inbound& inbound = inbound_[source.name];
        inbound.end = header.bulk_size;
        inbound.stash.reserve(is_expected ? 0 : header.bulk_size);
        stashed_ += inbound.stash.capacity();
    }
    if (header.bulk_size == 0 || is_expected) {
        deliver_offer(source.name, packet, now);
    } else {
        source.held_offer.assign(packet.begin(), packet.end());
    }
}

void Transfers::deliver_offer(const Name& name, Bytes packet, Nanoseconds now) {
    if (Rank* rank = ranks_.find(static_cast<uint32_t>(name.receiver))) {
        const auto read = rank->deliver({name.sender}, packet);
        if (!read || rank->has_finalized() || !try_to_start(name, *read, now)) {
            rank->note_news();
        }
        ranks_.mark_pending(*rank);
    }
}

void Transfers::take_bulk(uint16_t node, Bytes bytes, Nanoseconds now) {
    Source& source = sources_[node];
    source.bulk_left -= bytes.size();
    if (const auto place = inbound_.find(source.name); place != inbound_.end()) {
        Inbound& inbound = place->second;
        if (!fits(inbound.arrived, bytes.size(), inbound.end)) {
            throw JobFailure(Reason::other, "another node sent more of a message than was pulled");
        }
        const uint64_t offset = std::exchange(inbound.arrived, inbound.arrived + bytes.size());
        if (inbound.read) {
            write(source.name, *inbound.read, offset, bytes);
            finish_if_whole(place, now);
        } else {
            inbound.stash.insert(inbound.stash.end(), bytes.begin(), bytes.end());
        }
    }
    if (source.bulk_left == 0 && !source.held_offer.empty()) {
        deliver_offer(source.name, source.held_offer, now);
        source.held_offer.clear();
    }
}

} // namespace barempi::proxy
