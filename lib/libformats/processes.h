// What liblinux asks of its proxy to make processes. A request is a host call, and its reply is 0,
// `unfinished` or a negated errno. The servers know only address spaces, which a rank numbers
// itself from 0 on. Process ids, pipes and signals are liblinux's.
#pragma once

#include "libbase/range_set.h"

namespace barempi::formats {

struct ProcessRequest {
    enum class Kind : uint32_t {
        fork,     ///< Begins `child` as a copy of `space`, which will start at `entry` on `stack`
        strings,  ///< More of the arguments and the environment of `child` follow
        load,     ///< Begins `child` with those strings and the program in the cached `file`
        populate, ///< Gives `child` the next slice of its memory. After a failure it is gone
        start,
        join, ///< `space` begins to use MPI
    };

    static constexpr int64_t unfinished = 1;
    static constexpr size_t most_string_bytes = 4 * mib;

    Kind kind;
    uint32_t space = 0; ///< The caller's.
    uint32_t child = 0;
    int32_t file = 0;
    uint32_t argument_count = 0;
    uint32_t replaces = 0; ///< Not 0 if `space` leaves once `child` has started.
    uint64_t entry = 0;
    uint64_t stack = 0;
    Range unused{}; ///< A part of the stack that need not be copied.
};

} // namespace barempi::formats
