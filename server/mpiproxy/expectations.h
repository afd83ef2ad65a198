// Predicts which of a rank's receives an offer will match, so that its data can move while the rank
// computes. It stands in for the tag matching of a network card.
#pragma once

#include "libchannel/transfer.h"
#include "libformats/process.h"

#include <array>
#include <vector>

namespace barempi::proxy {

class Expectations {
  public:
    /// Counts a record on its way to the rank; `packet` is empty for one of another kind. Returns
    /// the read that the rank will ask for, if it is an expected offer.
    std::optional<channel::Read> note(formats::ProcessId from, Bytes packet);
    /// Whether `note` would return one.
    bool expects(formats::ProcessId from, Bytes packet) const;

    /// Returns the read at once if the offer has been counted already.
    std::optional<channel::Read> add(formats::ProcessId from, channel::Expectation expectation);
    void clear() { waiting_.clear(); }

  private:
    /// Further hints are ignored, as is one that the rank gave longer ago than the history goes.
    static constexpr size_t most = 64;

    struct Message {
        formats::ProcessId from = formats::ProcessId::none;
        channel::PacketStart start{};
        channel::Offer offer{};
    };

    struct Waiting {
        formats::ProcessId from;
        channel::Expectation expectation;

        bool counts(const Message& message) const;
        std::optional<channel::Read> read_of(const Message& message) const;
    };

    static Message message_in(formats::ProcessId from, Bytes packet);

    std::vector<Waiting> waiting_;
    std::array<Message, most> history_{};
    uint64_t records_ = 0;
};

} // namespace barempi::proxy
