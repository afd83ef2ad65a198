// The registers that every copper PHY has (IEEE 802.3, clauses 22, 28 and 40).
#pragma once

#include "libbase/function_ref.h"
#include "libnic/nic.h"

namespace barempi::nic::phy {

enum Register : unsigned {
    control = 0,
    status = 1,
    advertisement = 4,
    partner_ability = 5,
    gigabit_control = 9,
    gigabit_status = 10,
};

constexpr uint16_t power_down = 1 << 11;
constexpr uint16_t negotiate_anew = 1 << 12 | 1 << 9;
/// 10 and 100 Mbit/s, in both modes. A gigabit PHY offers its own speed besides.
constexpr uint16_t slower_modes = 0x01e1;
constexpr uint16_t pause_frames = 1 << 10;

struct Negotiated {
    LinkState link;
    bool is_full_duplex = false;
    bool has_pause_frames = false;

    bool operator==(const Negotiated&) const = default;
};

/// The link's bit stays clear after a loss of the link until it has been read, so this reads it
/// twice.
inline Negotiated negotiated(FunctionRef<uint16_t(unsigned)> read) {
    constexpr uint16_t link_up = 1 << 2;
    constexpr uint16_t has_gigabit = 1 << 8;
    read(status);
    const uint16_t flags = read(status);
    if ((flags & link_up) == 0) {
        return {};
    }
    // In each pair of bits, the higher is for full duplex.
    const unsigned common = read(advertisement) & read(partner_ability);
    const unsigned at_1000 = (flags & has_gigabit) != 0
                                 ? read(gigabit_control) >> 8 & read(gigabit_status) >> 10 & 3
                                 : 0;
    const unsigned at_100 = common >> 7 & 3;
    const bool is_full = (at_1000 != 0 ? at_1000 : at_100 != 0 ? at_100 : common >> 5 & 3) >= 2;
    return {{true, at_1000 != 0  ? 1000U
                   : at_100 != 0 ? 100U
                                 : 10U},
            is_full,
            is_full && (common & pause_frames) != 0};
}

} // namespace barempi::nic::phy
