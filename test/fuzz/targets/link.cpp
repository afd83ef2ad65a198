// Our protocol: datagrams from anyone, packets from another node of the job, and requests from a
// client that holds the key.
#include "libformats/launcher.h"
#include "test/fuzz/rig.h"

namespace barempi::fuzzing {
namespace {

/// Random bytes are seldom a valid request, so this damages a good one.
std::vector<std::byte> damaged_request(Input& input) {
    const std::array<wire::ToNode, 6> requests{Rig::usual_exec(), wire::Start{},   wire::Recv{mib},
                                               wire::Check{},     wire::Inspect{}, wire::ReadLog{}};
    std::vector<std::byte> bytes =
        formats::encode(requests[input.next<uint8_t>() % requests.size()]);
    for (int count = input.next<uint8_t>() % 8; count > 0; count--) {
        const size_t at = input.next<uint8_t>() % bytes.size();
        bytes[at] = input.next<std::byte>();
    }
    return bytes;
}

void send_as_peer(Rig& rig, Input& input) {
    const wire::PacketHeader header{
        .type = wire::PacketType::peer, .flags = input.next<uint8_t>(), .from = 1, .id = 1};
    const std::vector<std::byte> packet = input.piece(wire::Link::largest_packet);
    wire::PacketBuffer buffer;
    put(std::span(buffer).subspan(sizeof header), packet);
    rig.proxy.receive({}, wire::seal_peer_packet(buffer, packet.size(), header, 1), rig.now);
}

} // namespace

void fuzz(Input input) {
    Rig rig;
    for (int count = 0; input.has_more() && count < 64; count++) {
        switch (input.next<uint8_t>() % 6) {
        case 0:
            rig.proxy.receive(Rig::client, input.piece(largest_datagram), rig.now);
            break;
        case 1:
            rig.tell(input.piece());
            break;
        case 2:
            rig.tell(damaged_request(input));
            break;
        case 3:
            send_as_peer(rig, input);
            break;
        case 4: {
            const std::vector<std::byte> message = input.piece();
            formats::decode<wire::ToHost>(message);
            formats::decode<formats::launcher::Call>(message);
            break;
        }
        default:
            rig.now += input.next<uint16_t>() * millisecond;
        }
        rig.run();
    }
}

} // namespace barempi::fuzzing
