// The BCM2837's registers, through the kernel's direct map.
#pragma once

#include "kernel/machine.h"
#include "libsys/board/rpi3.h"
#include "sys_device.h"

namespace barempi::kernel::board {

struct Register {
    uint64_t address;

    uint32_t read() const { return sys::arch::read_register(mapped()); }
    void write(uint32_t value) const { sys::arch::write_register(mapped(), value); }

  private:
    std::byte* mapped() const { return static_cast<std::byte*>(arch::direct_map({address})); }
};

constexpr Register peripheral(uint64_t offset) {
    return {sys::rpi3::peripherals + offset};
}

} // namespace barempi::kernel::board
