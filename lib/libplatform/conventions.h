// What the core server, liblinux and libmpi agree on about a process, and the kernel does not know:
// what its addresses are used for, and what its auxiliary vector tells it. Freestanding.
//
// Programs are linked against this: raise channel::layout_version with any change to it.
#pragma once

#include "libsys/abi.h"

namespace barempi::sys {

/// These lie in the gaps between the ranges that libsys/abi.h names.
namespace layout {

/// liblinux places what a program gets from `mmap` here.
constexpr Range mappings{128 * gib, 384 * gib};
/// The core server lends shared memory here, at the same address to every process that shares it.
constexpr Range shared{384 * gib, 448 * gib};
/// A rank keeps its channel::Outbox here, which holds its rings to the other ranks on its node.
constexpr uint64_t outbox = 448 * gib;
/// The first thread's stack is at the top of this range. The rest stays unmapped, as a guard.
constexpr Range stack{476 * gib, 508 * gib};
/// The proxy and the core server both have the channels between them here.
constexpr uint64_t core_link = 511 * gib;

static_assert(program.end <= mappings.begin && stack.end <= liblinux.begin &&
              archive.end <= core_link && core_link < node_info);

} // namespace layout

/// The types of our own entries in a process's auxiliary vector.
namespace auxiliary {
constexpr uint64_t heap = 0xba00; ///< Where the `brk` heap begins.
constexpr uint64_t stack_size = 0xba01;
constexpr uint64_t channel_block = 0xba02;  ///< ADDRESS of `--slave ADDRESS RANK COUNT`.
constexpr uint64_t rank_and_count = 0xba03; ///< RANK << 32 | COUNT.
constexpr uint64_t space = 0xba04;          ///< Its number among the address spaces of its rank.
} // namespace auxiliary

/// A Linux call of our own, which libmpi makes before it uses its rings. Of a rank's processes, the
/// caller is then the one that the other ranks read.
constexpr long begin_mpi_call = first_call - 1;

} // namespace barempi::sys
