// A block of a PCI device's registers, wherever they are.
#pragma once

#include "libsys/kernel.h"

namespace barempi::nic {

class Registers {
  public:
    Registers() = default;
    static Registers in_memory(volatile std::byte* base) {
        return {Kind::memory, address_of(base)};
    }
    static Registers at_ports(uint16_t first) { return {Kind::ports, first}; }
    /// A configuration space, by the two ports of a PC that has no PCI Express.
    static Registers by_selector(uint32_t function) { return {Kind::selected, function}; }

    Registers operator+(size_t offset) const { return {kind_, base_ + offset}; }

    template <typename T = uint32_t> T read(size_t offset) const {
        if (kind_ == Kind::memory) {
            return *pointer_to<volatile T>(base_ + offset);
        }
        return sys::kernel::read_port<T>(port_for(offset));
    }

    /// The device sees this after all that was written to memory before.
    template <typename T = uint32_t>
    void write(size_t offset, std::type_identity_t<T> value) const {
        sys::arch::order_for_devices();
        if (kind_ == Kind::memory) {
            *pointer_to<volatile T>(base_ + offset) = value;
        } else {
            sys::kernel::write_port(port_for(offset), value);
        }
    }

    template <typename T = uint32_t>
    void set_bits(size_t offset, std::type_identity_t<T> bits) const {
        write<T>(offset, read<T>(offset) | bits);
    }

  private:
    enum class Kind : uint8_t { memory, ports, selected };

    Registers(Kind kind, uint64_t base) : kind_(kind), base_(base) {}

    uint16_t port_for(size_t offset) const {
        constexpr uint16_t selector_port = 0xcf8;
        constexpr uint16_t data_port = 0xcfc;
        if (kind_ == Kind::ports) {
            return base_ + offset;
        }
        sys::kernel::write_port<uint32_t>(selector_port, 1U << 31 | align_down(base_ + offset, 4));
        return data_port + (base_ + offset) % 4;
    }

    Kind kind_ = Kind::memory;
    uint64_t base_ = 0;
};

} // namespace barempi::nic
