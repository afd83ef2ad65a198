#include "server/mpiproxy/expectations.h"

#include <algorithm>

namespace barempi::proxy {

bool Expectations::Waiting::counts(const Message& message) const {
    return message.from == from && message.start.tag == expectation.tag &&
           (message.start.context_and_kind | 1) == (expectation.context | 1);
}

std::optional<channel::Read> Expectations::Waiting::read_of(const Message& message) const {
    if (message.offer.number == 0) {
        return std::nullopt;
    }
    return channel::Read{message.offer, expectation.address,
                         std::min(message.offer.size, expectation.capacity), expectation.receive};
}

Expectations::Message Expectations::message_in(formats::ProcessId from, Bytes packet) {
    const auto start = take<channel::PacketStart>(packet);
    if (!start) {
        return {};
    }
    const auto offer =
        (start->context_and_kind & 1) != 0 ? load<channel::Offer>(packet) : std::nullopt;
    return {from, *start, offer.value_or(channel::Offer{})};
}

std::optional<channel::Read> Expectations::note(formats::ProcessId from, Bytes packet) {
    const Message& message = history_[records_++ % history_.size()] = message_in(from, packet);
    std::optional<channel::Read> read;
    for (auto each = waiting_.begin(); each != waiting_.end();) {
        if (each->counts(message) && each->expectation.skipped-- == 0) {
            read = each->read_of(message);
            each = waiting_.erase(each);
        } else {
            ++each;
        }
    }
    return read;
}

bool Expectations::expects(formats::ProcessId from, Bytes packet) const {
    const Message message = message_in(from, packet);
    return message.offer.number != 0 && std::ranges::any_of(waiting_, [&](const Waiting& each) {
               return each.counts(message) && each.expectation.skipped == 0;
           });
}

std::optional<channel::Read> Expectations::add(formats::ProcessId from,
                                               channel::Expectation expectation) {
    if (expectation.records_taken > records_ ||
        records_ - expectation.records_taken > history_.size()) {
        return std::nullopt;
    }
    Waiting added{from, expectation};
    for (uint64_t record = expectation.records_taken; record < records_; record++) {
        if (const Message& message = history_[record % history_.size()];
            added.counts(message) && added.expectation.skipped-- == 0) {
            return added.read_of(message);
        }
    }
    if (waiting_.size() < most) {
        waiting_.push_back(added);
    }
    return std::nullopt;
}

} // namespace barempi::proxy
