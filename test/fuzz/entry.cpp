#include "test/fuzz/fuzzer.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, size_t size) {
    barempi::fuzzing::fuzz(barempi::fuzzing::Input({data, size}));
    return 0;
}
