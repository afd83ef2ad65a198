// What the kernel needs from ACPI's fixed tables (ACPI 6.5, chapter 5.2). It touches no hardware,
// so it also runs in tests on the host.
#pragma once

#include "kernel/zones.h"
#include "libbase/function_ref.h"

namespace barempi::kernel::board {

class Acpi {
  public:
    /// Returns that part of physical memory, or nothing if it is out of reach.
    using Memory = FunctionRef<Bytes(uint64_t address, uint64_t size)>;

    struct Processor {
        uint32_t apic_id = 0;
        NumaNode node{};
        bool is_further_thread = false; ///< An earlier one has the same physical core.
        uint16_t place = 0;             ///< In the firmware's list.
    };

    /// What the boot core knows by itself.
    struct BootCore {
        uint32_t apic_id;
        unsigned thread_bits;
    };

    /// Returns what is wrong with the tables, if they cannot be used. A root pointer of 0 makes it
    /// search the BIOS area.
    std::optional<std::string_view> read(Memory memory, uint64_t root_pointer, BootCore boot);

    /// The boot core is first. Then come the other physical cores, node by node, and last their
    /// further threads.
    std::span<const Processor> processors() const { return {processors_.data(), processor_count_}; }
    std::span<const NumaBoundary> numa() const { return {numa_.data(), numa_count_}; }

    std::array<std::byte, 36> root{}; ///< A copy of the root pointer.
    uint16_t timer_port = 0;          ///< That of the power-management timer, or 0.
    decltype(sys::PciInfo::segments) segments{};
    std::array<uint64_t, 16> iommus{}; ///< The addresses of Intel's, and then zeros.
    /// The name of a table whose checksum is wrong. Firmware ships such tables, and they work.
    std::string_view doubtful_table;

  private:
    template <typename Visit> bool for_each_entry(Bytes table, size_t first, Visit visit);
    bool read_table(Bytes table);
    void take_processor(Bytes entry);
    void take_affinity(Bytes entry);
    void read_segments(Bytes table);
    void read_timer(Bytes table);
    bool read_iommus(Bytes table);
    void order_processors(unsigned thread_bits);
    std::span<Processor> known() { return {processors_.data(), processor_count_}; }

    std::array<Processor, 1024> processors_{};
    size_t processor_count_ = 0;
    std::array<NumaBoundary, 64> numa_{};
    size_t numa_count_ = 0;
};

} // namespace barempi::kernel::board
