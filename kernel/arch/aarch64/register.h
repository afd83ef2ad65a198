// A device's register of 32 bits, through the kernel's direct map.
#pragma once

#include "kernel/machine.h"
#include "sys_device.h"

namespace barempi::kernel::arch {

struct Register {
    uint64_t address = 0;

    constexpr Register operator+(uint64_t offset) const { return {address + offset}; }
    uint32_t read() const { return sys::arch::read_register(mapped()); }
    void write(uint32_t value) const { sys::arch::write_register(mapped(), value); }

  private:
    std::byte* mapped() const { return static_cast<std::byte*>(direct_map({address})); }
};

} // namespace barempi::kernel::arch
