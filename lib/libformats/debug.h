// What a halted rank and mpirun leave for each other in the rank's memory, which mpirun reaches
// through the proxy. Freestanding. mpirun trusts none of it.
#pragma once

#include "libsys/abi.h"

namespace barempi::formats::debug {

enum class Mode : uint32_t {
    off,
    on_crash,   ///< It halts before it dies of a crash, and when it is asked to.
    from_start, ///< It also halts before its first instruction, and at breakpoints.
};

/// It lies on the stack of its thread. What mpirun changes here takes effect when that goes on.
struct Thread {
    enum class Reason : uint32_t { asked, breakpoint, step, crash };

    /// As FXSAVE's area and XSAVE's first word on x86-64, and as Linux's fpsimd_context on AArch64.
    using Vectors = std::array<std::byte, 528>;

    uint64_t next = 0;
    uint32_t id = 0;
    Reason reason = Reason::asked;
    int32_t signal = 0;      ///< It gets this one when it goes on. After a crash, that is its end.
    uint32_t is_in_call = 0; ///< It is inside a Linux call, so its registers cannot be changed.
    uint32_t stays = 0;      ///< The next `resume` passes it over.
    uint32_t unused = 0;
    uint64_t vectors = 0;       ///< The address of its Vectors.
    sys::Registers registers{}; ///< At a breakpoint, the instruction is the breakpoint itself.
};

struct Order {
    enum class Kind : uint64_t {
        resume,
        patch,       ///< Writes `data` to `range`, within a page, whatever that page's access.
        list_memory, ///< Lists the pages from `range.begin` on that have content.
    };

    Kind kind = Kind::resume;
    Range range{};
    std::array<std::byte, 256> data{};
};

struct Mailbox {
    Order order;
    uint64_t has_failed = 0;
    uint64_t first_thread = 0;
    Range auxiliary_vector;
    uint64_t program = 0; ///< The address of its path, if that is not the rank's first program.
    // For `list_memory`: its result, and where to go on, or 0 at the end.
    uint64_t range_count = 0;
    std::array<Range, 32> ranges{};
    uint64_t rest = 0;
};

} // namespace barempi::formats::debug
