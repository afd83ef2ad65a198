// The node's random numbers: ChaCha20 with fast key erasure (RFC 8439). Before it lets a process
// run, a board stirs in at least 256 bits that nobody can guess.
#pragma once

#include "libbase/bytes.h"

namespace barempi::kernel {

void stir(Bytes seed);
uint32_t random_word();

} // namespace barempi::kernel
