#include "host/mpirun/profile/salvage.h"

#include "libbase/printable.h"

namespace barempi::host {

void salvage_recording(const Probe& rank, uint16_t node, Recordings& recordings) {
    using namespace formats::launcher;
    constexpr uint64_t most_calls = 4096;
    constexpr uint64_t most_partners = 64 * kib;
    const uint64_t address = rank.ask(wire::Debug::Kind::peek).journal;
    const auto journal = address != 0 ? rank.read<Journal>(address) : std::nullopt;
    if (!journal || journal->is_due == 0) {
        return;
    }
    // This is asked last, so that nothing in the journal is later.
    const Nanoseconds end = rank.ask(wire::Debug::Kind::peek).time;
    if (end < journal->began) {
        return;
    }
    Recording& recording = recordings.ranks[rank.process()];
    recording.node = node;
    recording.is_cut_short = true;
    recording.summary = journal->summarize(
        rank.read_array<Journal::Call>(journal->calls, std::min(journal->call_count, most_calls)),
        rank.read_array<Traffic>(journal->sent, std::min(journal->sent_count, most_partners)), end);
    const uint64_t count = std::min<uint64_t>(journal->event_count, most_events);
    for (uint64_t first = 0; first < count; first += Journal::chunk_size) {
        std::ranges::copy(rank.read_array<Event>(journal->chunks[first / Journal::chunk_size],
                                                 std::min(Journal::chunk_size, count - first)),
                          std::back_inserter(recording.events));
    }
    for (const auto& [began, call, thread] : journal->open) {
        if (began != 0 && call < recording.summary.calls.size()) {
            recording.open_calls.push_back(printable(recording.summary.calls[call].name));
            recording.events.push_back({.time = began,
                                        .amount = end - began,
                                        .subject = call,
                                        .tag = 1,
                                        .thread = static_cast<uint16_t>(thread)});
        }
    }
}

} // namespace barempi::host
