#include "libabi/numbers.h"

#include <algorithm>

namespace barempi::abi {
namespace {

const Pair* find_pair(Pairs pairs, int value, Side side) {
    const auto found = std::ranges::find(pairs, value, side);
    return found == pairs.end() ? nullptr : &*found;
}

} // namespace

int translate_value(int value, Pairs pairs, Side from, Side to) {
    const Pair* pair = find_pair(pairs, value, from);
    return pair ? pair->*to : find_pair(pairs, value, to) ? no_number : value;
}

/// Bits without a name become the sign, which is no flag in any ABI.
int translate_flags(int flags, Pairs pairs, Side from, Side to) {
    int translated = 0;
    for (const Pair& pair : pairs) {
        translated |= (flags & pair.*from) != 0 ? pair.*to : 0;
        flags &= ~(pair.*from);
    }
    return translated | (flags != 0 ? INT_MIN : 0);
}

/// The codes that a program adds count from each ABI's MPI_ERR_LASTCODE. A program may also return
/// any number from a callback. One below the last code that names no class is kept with its sign
/// bit set, so that it comes back as it was.
int translate_error(int code, Pairs pairs, Side from, Side to) {
    if (const Pair* pair = find_pair(pairs, code, from)) {
        return pair->*to;
    }
    const Pair& last = *find_pair(pairs, MPI_ERR_LASTCODE, &Pair::ours);
    if (code > last.*from) {
        return static_cast<int>(int64_t{code} - last.*from + last.*to);
    }
    if (from == &Pair::theirs) {
        return code | INT_MIN;
    }
    if (code >= 0) { // Their ABI lacks this class.
        return find_pair(pairs, MPI_ERR_OTHER, &Pair::ours)->theirs;
    }
    return (code & INT_MAX) < last.theirs ? code & INT_MAX : code;
}

} // namespace barempi::abi
