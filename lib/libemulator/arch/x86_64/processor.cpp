// QEMU's emulator signs the hypervisor's leaf of CPUID with "TCGTCGTCGTCG".
#include "libemulator/tuning.h"

namespace barempi::emulator {

Presence ask_processor() {
    uint32_t leaf = 0x40000000;
    std::array<uint32_t, 3> signature{};
    asm("cpuid" : "+a"(leaf), "=b"(signature[0]), "+c"(signature[1]), "=d"(signature[2]));
    return as_text(bytes_of(signature)) == "TCGTCGTCGTCG" ? Presence::present : Presence::absent;
}

} // namespace barempi::emulator
