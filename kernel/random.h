// The node's random numbers: ChaCha20 with fast key erasure (RFC 8439). Before it lets a process
// run, a board stirs in at least 256 bits that nobody can guess.
#pragma once

#include "libbase/bytes.h"
#include "libbase/function_ref.h"

namespace barempi::kernel {

void stir(Bytes seed);
/// Stirs in the durations of many calls of `work`, for a machine without a generator. Returns false
/// if they vary too little.
[[nodiscard]] bool stir_in_jitter(FunctionRef<void()> work);
uint32_t random_word();

} // namespace barempi::kernel
