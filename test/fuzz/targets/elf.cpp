// A program that is accepted must be safe to load without another look.
#include "libimage/elf.h"

#include "test/fuzz/fuzzer.h"

namespace barempi::fuzzing {

void fuzz(Input input) {
    const Bytes file = input.rest();
    const auto program = image::parse_elf(file);
    if (!program) {
        return;
    }
    require(!program->segments().empty() && program->loaded_file_size <= file.size());
    uint64_t end = 0;
    for (const image::Segment& segment : program->segments()) {
        require(segment.file.begin <= segment.file.end &&
                segment.file.end <= program->loaded_file_size &&
                segment.file.size() <= segment.memory.size() &&
                sys::layout::program.covers(segment.pages()) &&
                std::exchange(end, segment.pages().end) <= segment.pages().begin);
    }
    std::vector<std::byte> cut(file.data(), file.data() + program->loaded_file_size);
    image::forget_sections(cut);
}

} // namespace barempi::fuzzing
