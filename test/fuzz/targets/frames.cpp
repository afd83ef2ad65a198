// Ethernet frames, to a stack with a fixed address or one that asks DHCP.
#include "libnet/stack.h"
#include "test/fuzz/fuzzer.h"

namespace barempi::fuzzing {
namespace {

struct Sink final : net::FrameSink {
    MutableBytes begin_frame() override { return frame; }
    void send_frame(size_t size) override { require(size <= frame.size()); }

    std::vector<std::byte> frame{net::largest_frame};
};

/// Without a right checksum, hardly any random frame would get past the IP layer.
void mend_ip_checksum(MutableBytes frame) {
    constexpr size_t at = sizeof(net::EthernetHeader);
    if (auto header = load<net::IpHeader>(frame.subspan(std::min(at, frame.size())))) {
        header->checksum = 0;
        header->checksum = net::Checksum().add(bytes_of(*header)).finish();
        put(frame.subspan(at), bytes_of(*header));
    }
}

} // namespace

void fuzz(Input input) {
    Sink sink;
    const auto fixed = input.next<uint8_t>() % 2 == 0
                           ? std::optional(net::IpSettings{0x0a000002, 0xffffff00, 0x0a000001})
                           : std::nullopt;
    net::Stack stack(sink, {2, 0, 0, 0, 0, 1}, 6660, fixed, 0);
    for (Nanoseconds now = second; input.has_more();) {
        const auto choice = input.next<uint8_t>();
        stack.poll(now += choice / 2 * second);
        std::vector<std::byte> frame = input.piece(2 * kib);
        if (choice % 2 == 0) {
            mend_ip_checksum(frame);
        }
        if (const auto datagram = stack.receive(frame, now)) {
            require_within(datagram->payload, frame);
            stack.send(datagram->from, text_bytes("an answer"), now);
        }
    }
}

} // namespace barempi::fuzzing
