// The records of long messages: from the ranks of a running job, and in the stream of a link whose
// packets are in order.
#include "test/fuzz/rig.h"

namespace barempi::fuzzing {
namespace {

/// The records are made of words, and mean something only if those are small or equal.
std::vector<std::byte> small_words(Input& input) {
    std::vector<std::byte> bytes(input.next<uint8_t>() % 10 * sizeof(uint64_t));
    for (MutableBytes rest = bytes; !rest.empty();) {
        const auto choice = input.next<uint8_t>();
        rest = put(rest, bytes_of(choice < 240 ? uint64_t{choice % 4U} << (choice / 4 % 3 * 8)
                                               : input.next<uint64_t>()));
    }
    return bytes;
}

channel::Routing::Kind kind_of(Input& input) {
    return channel::Routing::Kind{input.next<uint8_t>() % 13U};
}

class OtherNode {
  public:
    void send(Rig& rig, Bytes stream) {
        const wire::PacketHeader header{.type = wire::PacketType::peer, .from = 1, .id = 1};
        const wire::Link::Header link{++number_, offset_, 0, 0, 0};
        wire::PacketBuffer buffer;
        put(put(std::span(buffer).subspan(sizeof header), bytes_of(link)), stream);
        offset_ += stream.size();
        rig.proxy.receive(
            {}, wire::seal_peer_packet(buffer, sizeof link + stream.size(), header, 1), rig.now);
    }

  private:
    uint64_t number_ = 0;
    uint64_t offset_ = 0;
};

} // namespace

void fuzz(Input input) {
    Rig rig;
    rig.start_usual_job();
    OtherNode other;
    for (int count = 0; input.has_more() && count < 64; count++) {
        rig.run();
        const auto choice = input.next<uint8_t>();
        const std::vector<std::byte> payload = small_words(input);
        if (choice % 4 == 0) {
            other.send(rig, input.piece(wire::Link::segment_size));
        } else if (choice % 4 == 1) {
            const proxy::RecordHeader header{formats::ProcessId{2},
                                             formats::ProcessId{choice / 128U}, kind_of(input),
                                             input.next<uint8_t>() % 8U};
            other.send(rig, bytes_of(static_cast<uint32_t>(sizeof header + payload.size())));
            other.send(rig, bytes_of(header));
            other.send(rig, payload);
        } else {
            rig.send_as_rank(choice / 128, {formats::ProcessId{2}, kind_of(input)}, payload);
        }
    }
}

} // namespace barempi::fuzzing
