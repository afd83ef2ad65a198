// Intel's cards for copper, by their PCI ids, and how they differ.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

namespace barempi::nic {

struct IntelModel {
    enum Trait : uint8_t {
        /// The others take shorter frames, or need their packet buffer divided anew or their PHY
        /// set up.
        jumbo_frames = 1 << 0,
        broken_msi = 1 << 1,
        /// Its PHY is managed by the chipset, and would come out of a reset at 10 Mbit/s.
        in_chipset = 1 << 2,
        hangs_at_reset = 1 << 3, ///< If it has queued frames.
        /// It has several queues, each to be enabled, with advanced descriptors.
        queues = 1 << 4,
        keeps_buffer_sizes = 1 << 5, ///< Even through a reset.
        up_to_2500 = 1 << 6,
    };

    std::string_view name;
    unsigned traits;
    std::vector<uint16_t> ids;

    bool has(Trait trait) const { return (traits & trait) != 0; }
    /// Null for an id that is none of these.
    static const IntelModel* find(uint16_t id);
};

inline const IntelModel* IntelModel::find(uint16_t id) {
    static const IntelModel all[]{
        {"Intel 82540", broken_msi | jumbo_frames, {0x100e, 0x1015, 0x1016, 0x1017, 0x101e}},
        {"Intel 82541", broken_msi, {0x1013, 0x1014, 0x1018, 0x1076, 0x1077, 0x1078, 0x107c}},
        {"Intel 82545", broken_msi | jumbo_frames, {0x100f, 0x1026}},
        {"Intel 82546", broken_msi | jumbo_frames, {0x1010, 0x101d, 0x1079, 0x1099, 0x10b5}},
        {"Intel 82571", 0, {0x105e, 0x10a4, 0x10bc}},
        {"Intel 82572", 0, {0x107d, 0x10b9}},
        {"Intel 82573", 0, {0x108b, 0x108c, 0x109a}},
        {"Intel 82574", jumbo_frames, {0x10d3, 0x10f6}},
        {"Intel 82583", 0, {0x150c}},
        {"Intel 82567",
         in_chipset,
         {0x10bf, 0x10cb, 0x10cc, 0x10cd, 0x10ce, 0x10de, 0x10df, 0x10e5, 0x10f5}},
        {"Intel 82577", in_chipset, {0x10ea, 0x10eb}},
        {"Intel 82578", in_chipset, {0x10ef, 0x10f0}},
        {"Intel 82579", in_chipset, {0x1502, 0x1503}},
        {"Intel I217", in_chipset, {0x153a, 0x153b}},
        {"Intel I218", in_chipset, {0x1559, 0x155a, 0x15a0, 0x15a1, 0x15a2, 0x15a3}},
        {"Intel I219",
         in_chipset | hangs_at_reset,
         {0x156f, 0x1570, 0x15b7, 0x15b8, 0x15b9, 0x15bb, 0x15bc, 0x15bd, 0x15be, 0x15d6, 0x15d7,
          0x15d8, 0x15df, 0x15e0, 0x15e1, 0x15e2, 0x15e3, 0x15f4, 0x15f5, 0x15f9, 0x15fa, 0x15fb,
          0x15fc, 0x0d4c, 0x0d4d, 0x0d4e, 0x0d4f, 0x0d53, 0x0d55, 0x1a1c, 0x1a1d, 0x1a1e, 0x1a1f,
          0x0dc5, 0x0dc6, 0x0dc7, 0x0dc8, 0x550a, 0x550b, 0x550c, 0x550d, 0x550e, 0x550f, 0x5510,
          0x5511, 0x57a0, 0x57a1, 0x57b3, 0x57b4, 0x57b5, 0x57b6, 0x57b7, 0x57b8, 0x57b9, 0x57ba}},
        {"Intel 82576", queues, {0x10c9, 0x10e8, 0x150a, 0x1526}},
        {"Intel I350", queues, {0x1521}},
        {"Intel I210", queues | keeps_buffer_sizes, {0x1533, 0x157b}},
        {"Intel I211", queues, {0x1539}},
        {"Intel I225", queues | keeps_buffer_sizes | up_to_2500, {0x15f2, 0x15f3, 0x0d9f, 0x5502}},
        {"Intel I226", queues | keeps_buffer_sizes | up_to_2500, {0x125b, 0x125c, 0x125d}},
    };
    const auto* found = std::ranges::find_if(
        all, [&](const IntelModel& model) { return std::ranges::count(model.ids, id) != 0; });
    return found == std::end(all) ? nullptr : found;
}

} // namespace barempi::nic
