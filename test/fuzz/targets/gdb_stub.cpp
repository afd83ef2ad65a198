// What gdb sends, to a rank that answers with anything at all.
#include "host/mpirun/debug/gdb_stub.h"

#include "test/fuzz/fuzzer.h"

#include <elf.h>
#include <fmt/format.h>
#include <numeric>

namespace barempi::fuzzing {

void fuzz(Input input) {
    const auto ask = [&](const wire::Debug& request) {
        require(request.size <= wire::Debug::largest);
        const auto choice = input.next<uint8_t>();
        wire::DebugAnswer answer{0, choice != 0, std::string(as_text(input.piece(request.size)))};
        answer.data.resize(choice > 127 ? request.size : answer.data.size());
        return answer;
    };
    const auto halt = [&] {
        host::HaltedRank rank({ask, 0}, 0);
        rank.threads.resize(rank.threads.size() + input.next<uint8_t>() % 3);
        return rank;
    };
    host::GdbStub stub(halt(),
                       host::Processor::of(input.next<uint8_t>() % 2 ? EM_X86_64 : EM_AARCH64));
    while (input.has_more()) {
        constexpr std::array starts{
            "", "vCont;", "m", "M", "G", "Hg", "qXfer:auxv:read::", "qXfer:threads:read::"};
        const auto choice = input.next<uint8_t>();
        const std::string text =
            starts[choice % starts.size()] + std::string(as_text(input.piece(2000)));
        const uint8_t sum = std::accumulate(text.begin(), text.end(), 0);
        stub.receive(choice < 224 ? fmt::format("${}#{:02x}", text, sum) : text);
        if (!stub.halted() && (choice & 8) != 0) {
            stub.note_halt(halt());
        }
        const std::string output = stub.take_output();
        require(std::ranges::count(output, '$') == std::ranges::count(output, '#'));
    }
}

} // namespace barempi::fuzzing
