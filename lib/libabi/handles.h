// Codecs for handles. A predefined one is looked up. Any other is our own handle, in an encoding
// that keeps it apart from their predefined ones, so no object needs an entry in a second table.
//
// Nothing is ever read through a handle, even where it is an address: a program may pass anything
// for an argument that the standard says is ignored.
#pragma once

#include "libmpi/base/handle_table.h"

#include <array>

namespace barempi::abi {

using mpi::HandleKind;

class PredefinedHandles {
  public:
    struct Row {
        HandleKind kind;
        uintptr_t ours;
        uintptr_t theirs;
    };

    PredefinedHandles(std::initializer_list<Row> rows);

    /// Gives 0 for a handle that is not predefined.
    uintptr_t find_ours(HandleKind kind, uintptr_t theirs) const {
        const uintptr_t key = key_of(kind, theirs);
        const Slot& first = slots_[hash_of(key)];
        return __builtin_expect(first.key == key, true) ? first.ours : slots_[slot_of(key)].ours;
    }

    uintptr_t find_theirs(uintptr_t ours, uintptr_t otherwise) const {
        return ours < keys_.size() && keys_[ours] != 0 ? keys_[ours] / kinds : otherwise;
    }

  private:
    static constexpr uintptr_t kinds = 16;
    static constexpr unsigned slot_bits = 10;

    struct Slot {
        uintptr_t key;
        uintptr_t ours;
    };

    /// Handles of different kinds may have the same value. No key is 0, since no kind is.
    static uintptr_t key_of(HandleKind kind, uintptr_t theirs) {
        return theirs * kinds + static_cast<uintptr_t>(kind);
    }

    /// Fibonacci hashing.
    static size_t hash_of(uintptr_t key) { return key * 0x9e37'79b9'7f4a'7c15 >> (64 - slot_bits); }

    /// The key's slot, or else a vacant one, by linear probing.
    size_t slot_of(uintptr_t key) const {
        size_t index = hash_of(key);
        while (slots_[index].key != key && slots_[index].key != 0) {
            index = (index + 1) % slots_.size();
        }
        return index;
    }

    std::array<Slot, 1 << slot_bits> slots_{};
    std::array<uintptr_t, 1024> keys_{}; // By our handle.
};

/// All the handles of one language in one ABI.
template <const PredefinedHandles& Predefined, typename Encoding> struct Handles {
    static uintptr_t to_ours(HandleKind kind, uintptr_t theirs) {
        const uintptr_t ours = Predefined.find_ours(kind, theirs);
        return ours != 0 ? ours : Encoding::decode(kind, theirs);
    }

    /// Our 0 is a wrong handle, but theirs may be MPI_COMM_WORLD.
    static uintptr_t to_theirs(HandleKind kind, uintptr_t ours) {
        return ours == 0 ? UINTPTR_MAX : Predefined.find_theirs(ours, Encoding::encode(kind, ours));
    }
};

/// `Own` is a handle of our C or of our Fortran. `Bits` is unsigned, and as wide as theirs.
template <typename All, HandleKind Kind, typename Own, typename Bits> struct Handle {
    using Ours = Own;
    using Theirs = Bits;

    static Ours to_ours(Theirs handle) { return Ours(All::to_ours(Kind, handle)); }
    static Theirs to_theirs(Ours handle) {
        return static_cast<Theirs>(All::to_theirs(Kind, static_cast<uint32_t>(uintptr_t(handle))));
    }
};

} // namespace barempi::abi
