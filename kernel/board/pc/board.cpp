// Bringing up a PC: its memory, its random numbers and the way to PCI.
#include "kernel/arch/x86_64/apic.h"
#include "kernel/arch/x86_64/cpu.h"
#include "kernel/arch/x86_64/instructions.h"
#include "kernel/arch/x86_64/processor.h"
#include "kernel/board/jitter.h"
#include "kernel/board/pc/clock.h"
#include "kernel/board/pc/console.h"
#include "kernel/board/pc/cores.h"
#include "kernel/board/pc/loader.h"
#include "kernel/entry.h"
#include "kernel/log.h"
#include "kernel/scheduler.h"
#include "sys_arch.h"

namespace barempi::kernel::board {

extern "C" const std::byte image_end[];

namespace {

constexpr uint64_t direct_map_size = 512 * gib;

constinit LoaderFacts loader;
constinit BootFacts boot_facts;
constinit Acpi acpi;

void find_free_memory() {
    const uint64_t lowest = arch::image_address(image_end).value;
    const Range archive = boot_facts.archive = loader.archive;
    if (archive.size() > 0 && archive.begin < lowest) {
        panic("too little memory to boot");
    }
    RangeSet<64>& memory = boot_facts.memory = loader.memory;
    if (memory.overlaps({direct_map_size, UINT64_MAX})) {
        log("only the memory below 512 GiB is used");
    }
    if (!memory.remove({0, lowest}) || !memory.remove({direct_map_size, UINT64_MAX}) ||
        !memory.remove({archive.begin, align_up(archive.end, page_size)})) {
        panic("the memory map has too many ranges");
    }
}

void read_acpi() {
    // The direct map reaches 4 GiB this early, and that is where firmware keeps these tables.
    const auto low_memory = [](uint64_t address, uint64_t size) {
        return fits(address, size, 4 * gib)
                   ? Bytes(static_cast<const std::byte*>(arch::direct_map({address})), size)
                   : Bytes{};
    };
    if (const auto flaw = acpi.read(low_memory, loader.root_pointer.value,
                                    {arch::apic::own_id(), arch::thread_bits()})) {
        panic(*flaw);
    }
    if (!acpi.doubtful_table.empty()) {
        log("ACPI's table ", acpi.doubtful_table,
            " has a wrong checksum, and is used all the same");
    }
    boot_facts.numa = acpi.numa();
}

/// Firmware that guards against DMA before the boot may leave an IOMMU on, which would block the
/// card (Intel's VT-d specification, chapter 11).
void turn_off_iommu(Physical address) {
    constexpr size_t command = 0x18 / 4;
    constexpr size_t status = 0x1c / 4;
    constexpr size_t protected_memory = 0x64 / 4;
    constexpr uint32_t lasting_bits = 0x96ffffff;
    auto* registers = static_cast<volatile uint32_t*>(arch::map_registers(address));
    // Translation, and the remapping of interrupts. It takes one change at a time.
    for (const uint32_t feature : {1U << 31, 1U << 25}) {
        if ((registers[status] & feature) != 0) {
            registers[command] = registers[status] & lasting_bits & ~feature;
        }
        for (int tries = 0; (registers[status] & feature) != 0 && tries < 1'000'000; tries++) {
        }
    }
    if (arch::bit(registers[protected_memory], 31)) {
        registers[protected_memory] = 0;
    }
}

/// Without RDRAND, the time that a read of a port takes varies, since the bus has a clock of its
/// own.
void gather_randomness() {
    constexpr uint16_t interrupt_mask = 0x21;
    if (!arch::stir_in_rdrand() &&
        !stir_in_jitter([] { arch::read_port<uint8_t>(interrupt_mask); })) {
        panic("the link's keys need random numbers, but the processor has no working RDRAND, and "
              "its timing is too regular");
    }
}

sys::PciInfo describe_pci() {
    constexpr uint64_t io_apic = 0xfec00000;
    uint64_t taken = 0;
    for (const Range range : loader.memory.ranges()) {
        taken = range.end <= 4 * gib ? range.end : taken;
    }
    for (const auto& segment : acpi.segments) {
        taken = segment.configuration.end <= io_apic ? std::max(taken, segment.configuration.end)
                                                     : taken;
    }
    return {.segments = acpi.segments,
            .has_ports = true,
            // The firmware keeps its own tables just above the RAM that it gives us.
            .window = {std::min(align_up(taken + 1, 256 * mib), io_apic), io_apic},
            .message_address = arch::apic::message_address(this_core().arch.apic_id),
            .first_message = arch::vector::first_device};
}

void mask_legacy_interrupts() {
    arch::write_port(0x21, 0xff);
    arch::write_port(0xa1, 0xff);
}

} // namespace

extern "C" [[noreturn]] void board_main(uint32_t information, uint32_t signature) {
    start_console();
    loader.read({information}, signature);
    start_screen(loader.screen);
    mask_legacy_interrupts();
    arch::prepare_processors();
    arch::start_this_core(sys::CoreId{0});

    find_free_memory();
    read_acpi();
    for (const uint64_t address : acpi.iommus) {
        if (address != 0 && address < 4 * gib) {
            turn_off_iommu({address});
        }
    }
    gather_randomness();
    boot(boot_facts);
}

void start(sys::NodeInfo& info) {
    arch::extend_direct_map({boot_facts.memory.ranges().back().end});
    reset_cores(acpi.processors());
    calibrate_clocks(acpi.timer_port, info);
    start_cores(info);
    info.board = {"pc"};
    info.pci = describe_pci();
}

/// On a PC, devices interrupt by message (MSI), so no line is ever masked.
void unmask_interrupt(unsigned /*line*/) {}

/// If the clock has not been started yet, this waits for ever.
void linger() {
    for (const Nanoseconds end = now() + 60 * second; has_screen() && now() < end;) {
        sys::arch::relax();
    }
}

/// If the chipset does not know that port, a fault without a handler resets the processor.
void reset() {
    constexpr uint16_t reset_control = 0xcf9;
    constexpr uint8_t hard_reset = 6;
    constexpr std::array<uint16_t, 5> no_handlers{};
    arch::write_port(reset_control, hard_reset);
    for (int delay = 0; delay < 100'000; delay++) {
        arch::read_port<uint8_t>(reset_control);
    }
    asm volatile("lidt %0; int3" : : "m"(no_handlers));
    __builtin_unreachable();
}

void hand_over(Physical kernel, Range archive) {
    constexpr Physical information{TRAMPOLINE + page_size};
    stop_cores();
    loader.archive = archive;
    loader.write(information, acpi.root);
    arch::load_root(std::nullopt);
    arch::leave_long_mode(kernel.value, information.value);
}

} // namespace barempi::kernel::board
