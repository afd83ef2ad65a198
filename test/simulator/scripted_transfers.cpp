#include "test/simulator/scripted_transfers.h"

#include "test/simulator/fake_core.h"

namespace barempi::simulator {
namespace {

using Kind = channel::Routing::Kind;

constexpr uint64_t context = 0x100;
constexpr uint64_t buffer_spacing = uint64_t{1} << 24;

} // namespace

/// Its period is a prime, so that bytes in the wrong place show.
std::string ScriptedTransfers::message(unsigned from, unsigned to, unsigned number) const {
    const size_t size = 1 + ((from * 31 + to) * 79'193 + number * 104'729) % largest_;
    std::string text = "from " + std::to_string(from) + ", number " + std::to_string(number);
    for (text.resize(251, '.'); text.size() < size;) {
        text += text;
    }
    return text.substr(0, size);
}

uint64_t ScriptedTransfers::address_for(unsigned other, unsigned number, bool is_receive) {
    return ((other * (per_pair + 1) + number) * 2 + (is_receive ? 1 : 0)) * buffer_spacing;
}

void ScriptedTransfers::queue(unsigned other, Kind kind, Bytes head, Bytes tail) {
    const channel::Routing routing{formats::ProcessId{other}, kind};
    records_.emplace_back(as_text(bytes_of(routing))).append(as_text(head)).append(as_text(tail));
}

void ScriptedTransfers::plan_sends(unsigned to) {
    for (unsigned number = 1; largest_ > 0 && number <= per_pair; number++) {
        const uint64_t address = address_for(to, number, false);
        const Buffer& buffer = buffers_[address] = {message(rank_, to, number)};
        queue(to, Kind::offer, bytes_of(channel::PacketStart{context + 1, 0, 0}),
              bytes_of(channel::Offer{buffer.bytes.size(), address, address, number}));
    }
}

void ScriptedTransfers::plan_receives(unsigned from) {
    for (unsigned number = 1; largest_ > 0 && number <= per_pair; number++) {
        const uint64_t address = address_for(from, number, true);
        std::string expected = message(from, rank_, number);
        const size_t choice = expected.size() + largest_;
        expected.resize(choice % 5 == 0 ? 1 + expected.size() / 3 : expected.size());
        if (choice % 2 == 0) {
            queue(from, Kind::expect,
                  bytes_of(channel::Expectation{context, 0, number - 1, 0, address, expected.size(),
                                                address}));
        }
        buffers_[address] = {std::string(expected.size(), '?'), expected};
    }
}

bool ScriptedTransfers::send(channel::Producer& to_proxy) {
    const bool has_sent = !records_.empty() && to_proxy.push(text_bytes(records_.front()));
    if (has_sent) {
        records_.pop_front();
    }
    return has_sent;
}

bool ScriptedTransfers::take(channel::Routing routing, Bytes payload) {
    if (routing.kind == Kind::done) {
        const auto buffer = buffers_.extract(*load<uint64_t>(payload));
        require(!buffer.empty(), "a transfer has ended twice");
        require(buffer.mapped().expected.empty() ||
                    buffer.mapped().bytes == buffer.mapped().expected,
                "a long message is damaged");
        return true;
    }
    if (load<uint64_t>(payload) != context + 1) {
        return false;
    }
    const auto from = static_cast<unsigned>(routing.process);
    const auto offer = *load<channel::Offer>(payload, sizeof(channel::PacketStart));
    const uint64_t address = address_for(from, offer.number, true);
    require(buffers_.contains(address), "a transfer has ended before its offer came");
    queue(from, Kind::read,
          bytes_of(channel::Read{offer, address, buffers_[address].bytes.size(), address}));
    return true;
}

MutableBytes ScriptedTransfers::memory_at(uint64_t address, size_t size) {
    const auto found = buffers_.find(align_down(address, buffer_spacing));
    const size_t offset = address % buffer_spacing;
    return found != buffers_.end() && fits(offset, size, found->second.bytes.size())
               ? std::as_writable_bytes(std::span(found->second.bytes)).subspan(offset, size)
               : MutableBytes{};
}

} // namespace barempi::simulator
