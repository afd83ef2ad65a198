// Codecs for numbers with named values. A codec has the types `Ours` and `Theirs`, and a function
// for each way. A value that is wrong in their ABI stays wrong in ours.
#pragma once

#include <climits>
#include <mpi.h>
#include <span>

namespace barempi::abi {

/// A constant's value in each of the two ABIs.
struct Pair {
    int ours;
    int theirs;
};

using Pairs = std::span<const Pair>;
using Side = int Pair::*;

/// No call takes this value, and none gives it.
constexpr int no_number = INT_MIN;

/// A value without a name stays as it is, unless it has a name on the other side.
int translate_value(int value, Pairs pairs, Side from, Side to);
int translate_flags(int flags, Pairs pairs, Side from, Side to);
int translate_error(int code, Pairs pairs, Side from, Side to);

/// `IsPlain` is a shortcut for the values that are the same in every ABI.
template <const auto& Table, auto Translate, bool (*IsPlain)(int)> struct Number {
    using Ours = int;
    using Theirs = int;

    static int to_ours(int value) { return convert(value, &Pair::theirs, &Pair::ours); }
    static int to_theirs(int value) { return convert(value, &Pair::ours, &Pair::theirs); }

  private:
    static int convert(int value, Side from, Side to) {
        return __builtin_expect(IsPlain(value), true) ? value : Translate(value, Table, from, to);
    }
};

constexpr bool is_not_special(int rank_or_tag) {
    return rank_or_tag >= 0;
}

constexpr bool is_undefined(int value) {
    return value == MPI_UNDEFINED;
}

constexpr bool is_zero(int value) {
    return value == 0;
}

template <const auto& Table> using Enumeration = Number<Table, translate_value, is_undefined>;
template <const auto& Table> using RankOrTag = Number<Table, translate_value, is_not_special>;
template <const auto& Table> using Flags = Number<Table, translate_flags, is_zero>;
template <const auto& Table> using ErrorCode = Number<Table, translate_error, is_zero>;

/// Where a file's view begins. `Current` is their MPI_DISPLACEMENT_CURRENT.
template <MPI_Offset Current> struct Displacement {
    using Ours = MPI_Offset;
    using Theirs = MPI_Offset;

    static MPI_Offset to_ours(MPI_Offset offset) {
        return offset == Current                    ? MPI_DISPLACEMENT_CURRENT
               : offset == MPI_DISPLACEMENT_CURRENT ? Current
                                                    : offset;
    }
};

} // namespace barempi::abi
