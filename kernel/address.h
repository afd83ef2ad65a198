// Physical and user addresses are distinct types, and neither can be dereferenced.
#pragma once

#include "libsys/abi.h"

#include <compare>

namespace barempi::kernel {

using sys::Access;
using sys::Error;
using sys::large_page_size;
using sys::page_size;

template <typename Tag> struct Address {
    uint64_t value = 0;

    constexpr Address operator+(uint64_t offset) const { return {value + offset}; }
    constexpr bool aligned(uint64_t alignment) const { return value % alignment == 0; }
    constexpr auto operator<=>(const Address&) const = default;
};

using Physical = Address<struct PhysicalTag>;
using UserAddress = Address<struct UserTag>;

/// Who owns the frames behind a mapping. Unmapping frees only the frames that the space owns. A
/// promised page has no frame until it is touched, and is then owned.
enum class Backing : uint8_t { owned, borrowed, device, promised };

struct Mapping {
    Physical frame;
    Access access;
    Backing backing;

    bool is_own() const { return backing == Backing::owned || backing == Backing::promised; }
};

} // namespace barempi::kernel
