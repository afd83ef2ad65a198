// What the kernel needs from a device tree (Devicetree Specification 0.4, and Linux's bindings). It
// touches no hardware, so it also runs in tests on the host.
#pragma once

#include "kernel/address.h"

namespace barempi::kernel::board {

class DeviceTree {
  public:
    static constexpr uint64_t largest = 2 * mib;

    struct Cpu {
        uint64_t affinity = 0;
        uint64_t release_address = 0; ///< It is 0 if PSCI starts it.
    };

    struct Console {
        Range registers; ///< It is empty if the tree names no console that we can drive.
        bool is_pl011 = false;
        uint32_t spacing = 1, width = 1;
    };

    struct Gic {
        unsigned version = 0;
        Range distributor;
        /// A GICv2's CPU interface, or the regions with a GICv3's redistributors.
        std::array<Range, 4> others{};
        uint32_t timer = 0; ///< The number of the virtual timer's interrupt.
        /// Those of the network's devices, and then zeros. All are levels, and raise line 0.
        std::array<uint32_t, 16> devices{};
    };

    /// Returns what is wrong with the tree, if it cannot be used. Even then, what came before the
    /// flaw is filled in: `is_pi_4` and `console` are first. `blob` is aligned to 8 bytes.
    std::optional<std::string_view> read(Bytes blob);

    bool is_pi_4 = false;
    Console console;
    RangeSet<64> ram;  ///< Without what must not be mapped.
    RangeSet<64> free; ///< Without anything that the tree reserves.
    Range archive;
    Bytes seed;
    std::array<Cpu, 512> cpus{};
    size_t cpu_count = 0;
    std::string_view psci_method; ///< "smc", "hvc" or nothing.
    Gic gic;
    sys::PciInfo pci;
    bool lacks_coherent_pci = false;
    uint64_t genet = 0;     ///< The address of the Pi 4's Ethernet, or 0.
    uint64_t generator = 0; ///< That of its generator of random numbers, likewise.

  private:
    class Cells;

    Bytes property(int node, const char* name) const;
    std::string_view text(int node, const char* name) const;
    uint64_t number(int node, const char* name, uint64_t otherwise = 0) const;
    bool is_enabled(int node) const;
    int find(std::initializer_list<const char*> compatibles) const;
    std::optional<uint64_t> translate(int bus, uint64_t address) const;
    std::optional<Range> registers(int node, unsigned index = 0) const;
    uint32_t interrupt(int node, unsigned index) const;
    void add_device(uint32_t interrupt);

    void read_console();
    bool read_memory();
    bool read_cpus();
    bool read_gic();
    bool read_pci();
    bool read_pci_interrupts(int host);
    void read_pi_devices();

    const void* blob_ = nullptr;
    int gic_node_ = -1;
};

} // namespace barempi::kernel::board
