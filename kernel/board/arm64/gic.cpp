// Arm's IHI 0048 (version 2) and IHI 0069 (version 3). Behind secure firmware, the writes to the
// registers of groups do nothing, and the firmware has given us our interrupts.
#include "kernel/board/arm64/gic.h"

#include "kernel/arch/aarch64/cores.h"
#include "kernel/arch/aarch64/register.h"
#include "kernel/core.h"
#include "kernel/entry.h"
#include "kernel/log.h"

namespace barempi::kernel {
namespace {

using arch::Register;

/// In the distributor. A GICv3 has those for a core's own interrupts in its redistributor, 64 KiB
/// on.
enum Offset : uint64_t {
    control = 0x000,
    type = 0x004,
    group = 0x080,
    set_enable = 0x100,
    clear_enable = 0x180,
    clear_active = 0x380,
    priority = 0x400,
    targets = 0x800,
    configuration = 0xc00,
    software_interrupt = 0xf00,
    router = 0x6000,
};

/// In the CPU interface of a GICv2.
enum Interface : uint64_t {
    interface_control = 0,
    priority_mask = 4,
    acknowledge = 0xc,
    finish = 0x10
};

constexpr uint32_t wake_up = 0;
constexpr uint32_t no_interrupt = 1020;
constexpr uint32_t usual_priorities = 0xa0a0a0a0;
constexpr uint32_t all_priorities = 0xf0;

constinit board::DeviceTree::Gic gic;
constinit Register distributor;
constinit Register interface;
constinit std::array<uint8_t, sys::max_cores> target_masks{}; // How a GICv2 names each core.

void write_bit(Register first, uint32_t number) {
    (first + uint64_t{number} / 32 * 4).write(1U << number % 32);
}

void write_field(Register first, uint32_t number, unsigned bits, uint32_t value) {
    const Register word = first + uint64_t{number} * bits / 32 * 4;
    const unsigned shift = number * bits % 32;
    word.write((word.read() & ~(((1U << bits) - 1) << shift)) | value << shift);
}

void await_clear(Register flags, uint32_t mask) {
    for (int tries = 0; (flags.read() & mask) != 0; tries++) {
        if (tries == 10'000'000) {
            panic("the interrupt controller does not answer");
        }
    }
}

void control_distributor(uint32_t value) {
    constexpr uint32_t write_pending = 1U << 31;
    (distributor + control).write(value);
    await_clear(distributor + control, write_pending);
}

/// Masks 32 interrupts, and makes them ours.
void reset_bank(Register block, uint64_t bank) {
    (block + clear_enable + 4 * bank).write(UINT32_MAX);
    (block + clear_active + 4 * bank).write(UINT32_MAX);
    if (gic.version == 3) {
        (block + group + 4 * bank).write(UINT32_MAX);
    }
    for (uint64_t offset = 0; offset < 32; offset += 4) {
        (block + priority + 32 * bank + offset).write(usual_priorities);
    }
}

template <typename Visit> void for_each_device(Visit visit) {
    for (const uint32_t number : gic.devices) {
        if (number != 0) {
            visit(number);
        }
    }
}

/// Finds and wakes this core's redistributor, and returns its block for interrupts.
Register wake_redistributor() {
    enum Own : uint64_t { flags = 0x08, affinity = 0x0c, waker = 0x14 };
    constexpr uint32_t has_virtual_frames = 1 << 1;
    constexpr uint32_t is_last = 1 << 4;
    constexpr uint32_t sleep = 1 << 1;
    constexpr uint32_t is_asleep = 1 << 2;
    const auto wanted =
        static_cast<uint32_t>(arch::own_affinity() >> 32 << 24 | arch::own_affinity());
    for (const Range region : gic.others) {
        for (Register each{region.begin}; each.address < region.end;) {
            if ((each + affinity).read() == wanted) {
                (each + waker).write((each + waker).read() & ~sleep);
                await_clear(each + waker, is_asleep);
                return each + 64 * kib;
            }
            const uint32_t bits = (each + flags).read();
            each = (bits & is_last) != 0
                       ? Register{region.end}
                       : each + ((bits & has_virtual_frames) != 0 ? 256 : 128) * kib;
        }
    }
    panic("the interrupt controller does not know core ", Hex{arch::own_affinity()});
}

/// A lone core reads 0 as its mask.
uint8_t own_target_mask() {
    return std::max<uint8_t>((distributor + targets).read() & 0xff, 1);
}

} // namespace

void board::prepare_gic(const DeviceTree::Gic& found) {
    constexpr uint32_t routed_by_affinity = 1 << 4;
    gic = found;
    distributor = {gic.distributor.begin};
    interface = {gic.others[0].begin};
    arch::map_directly(gic.distributor, Backing::device);
    for (const Range region : gic.others) {
        arch::map_directly(region, Backing::device);
    }
    const uint32_t mode = gic.version == 3 ? routed_by_affinity : 0;
    control_distributor((distributor + control).read() & mode);
    control_distributor(mode);
    for (uint32_t bank = 1; bank <= ((distributor + type).read() & 0x1f); bank++) {
        reset_bank(distributor, bank);
    }
    for_each_device([](uint32_t number) {
        write_field(distributor + configuration, number, 2, 0); // A level.
        if (gic.version == 3) {
            (distributor + router + uint64_t{8} * number).write(arch::own_affinity() & UINT32_MAX);
            (distributor + router + uint64_t{8} * number + 4).write(arch::own_affinity() >> 32);
        } else {
            write_field(distributor + targets, number, 8, own_target_mask());
        }
    });
    control_distributor(mode | 3); // Both groups, of which we may see only one.
}

void board::start_interrupts(sys::CoreId core) {
    const Register own = gic.version == 3 ? wake_redistributor() : distributor;
    reset_bank(own, 0);
    (own + set_enable).write(1U << wake_up | 1U << gic.timer);
    if (gic.version == 3) {
        asm volatile("msr icc_sre_el1, %0; isb; msr icc_pmr_el1, %1; msr icc_ctlr_el1, xzr; msr "
                     "icc_igrpen1_el1, %2; isb"
                     :
                     : "r"(uint64_t{7}), "r"(uint64_t{all_priorities}), "r"(uint64_t{1}));
        return;
    }
    // The firmware may have turned the bypass of the controller off.
    constexpr uint32_t bypass_bits = 0x1e0;
    target_masks[static_cast<size_t>(core)] = own_target_mask();
    (interface + priority_mask).write(all_priorities);
    (interface + interface_control)
        .write(((interface + interface_control).read() & bypass_bits) | 1);
}

void arch::interrupt_core(sys::CoreId core) {
    if (gic.version == 2) {
        (distributor + software_interrupt)
            .write(target_masks[static_cast<size_t>(core)] << 16 | wake_up);
        return;
    }
    const uint64_t id = affinity_of(core);
    const uint64_t request = (id >> 32 & 0xff) << 48 | (id >> 4 & 0xf) << 44 |
                             (id >> 16 & 0xff) << 32 | wake_up << 24 | (id >> 8 & 0xff) << 16 |
                             uint64_t{1} << (id & 0xf);
    asm volatile("dsb ishst; msr icc_sgi1r_el1, %0; isb" : : "r"(request) : "memory");
}

void board::unmask_interrupt(unsigned line) {
    if (line == 0) {
        for_each_device([](uint32_t number) { write_bit(distributor + set_enable, number); });
    }
}

/// This handles one interrupt. If another is pending, it fires as soon as the core leaves the
/// kernel. A level is taken away before the interrupt is finished, or it would come again.
void board::take_interrupt() {
    uint64_t token = 0;
    if (gic.version == 3) {
        asm volatile("mrs %0, icc_iar1_el1; dsb sy" : "=r"(token) : : "memory");
    } else {
        token = (interface + acknowledge).read();
    }
    const uint32_t number = token & 0x3ff;
    if (number >= no_interrupt) {
        on_wake_up();
    }
    if (number == gic.timer) {
        arch::stop_timer();
    } else if (number != wake_up) {
        write_bit(distributor + clear_enable, number);
    }
    if (gic.version == 3) {
        asm volatile("dsb sy; msr icc_eoir1_el1, %0; isb" : : "r"(token) : "memory");
    } else {
        (interface + finish).write(token);
    }
    if (number == wake_up) {
        arch::leave_if_asked();
        on_wake_up();
    }
    number == gic.timer ? on_timer() : on_interrupt(0);
    __builtin_unreachable();
}

} // namespace barempi::kernel
