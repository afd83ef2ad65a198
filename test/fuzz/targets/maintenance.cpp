// Requests to update or reboot, from a holder of the key and from others. Only a whole release with
// the right hash may be staged, and nothing restarts a busy node but a forced reboot.
#include "server/mpiproxy/maintainer.h"
#include "test/fuzz/fuzzer.h"

namespace barempi::fuzzing {
namespace {

using namespace wire::maintenance;

struct LastDatagram final : DatagramSender {
    void send(UdpAddress /*to*/, Bytes payload) override {
        bytes.assign(payload.begin(), payload.end());
    }

    std::vector<std::byte> bytes;
};

} // namespace

void fuzz(Input input) {
    const wire::Key key{};
    const Bytes release = text_bytes("a kernel, and an archive");
    proxy::Maintainer node(key, {}, [&](Bytes kernel, Bytes archive) {
        require(std::string(as_text(kernel)).append(as_text(archive)) == as_text(release));
        return Verdict::restarting;
    });
    Request request{.hash = wire::hash_content(release), .kernel_size = 8};
    for (Nanoseconds now = 0; input.has_more() && !node.restart();
         now += input.next<uint8_t>() * (20 * millisecond)) {
        const auto choice = input.next<uint8_t>();
        const bool is_busy = (choice & 8) != 0;
        const bool is_forged = (choice & 16) != 0;
        request.kind = static_cast<Kind>(choice & 7);
        request.archive_size = input.next<uint8_t>();
        request.offset = input.next<uint8_t>();
        LastDatagram sent;
        LastDatagram answer;
        send(key, bytes_of(request), input.piece(piece_size), {}, sent);
        node.receive({}, is_forged ? input.piece() : sent.bytes, is_busy, answer, now);
        require(!node.restart() ||
                (!is_forged && (!is_busy || request.kind == Kind::forced_reboot)));
        request.ticket = load<Reply>(answer.bytes).value_or(Reply{.ticket = request.ticket}).ticket;
        node.step(is_busy, now);
    }
}

} // namespace barempi::fuzzing
