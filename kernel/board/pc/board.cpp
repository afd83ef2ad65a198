// Bringing up a PC: the boot loader's memory map, the other cores, and the way to PCI.
#include "kernel/arch/x86_64/apic.h"
#include "kernel/arch/x86_64/cpu.h"
#include "kernel/arch/x86_64/instructions.h"
#include "kernel/board/pc/acpi.h"
#include "kernel/board/pc/clock.h"
#include "kernel/board/pc/console.h"
#include "kernel/board/pc/loader.h"
#include "kernel/entry.h"
#include "kernel/log.h"
#include "kernel/scheduler.h"
#include "sys_arch.h"

namespace barempi::kernel::board {

extern "C" const std::byte trampoline[], trampoline_end[], image_end[];

namespace {

constinit BootFacts boot_facts;
constinit AcpiFacts acpi;
constinit uint64_t low_memory_end = 0;
constinit std::atomic<unsigned> cores_started = 1;

void read_memory_map(const LoaderFacts& loader) {
    constexpr uint32_t usable = 1;
    constexpr uint64_t direct_map_size = 512 * gib;
    const uint64_t lowest = arch::image_address(image_end).value;
    for (auto entry : loader.memory_map) {
        const uint64_t begin = align_up(std::max(entry.address, lowest), page_size);
        const uint64_t end =
            align_down(std::min(entry.address + entry.size, direct_map_size), page_size);
        if (entry.type == usable && begin < end && boot_facts.memory.add({begin, end}) &&
            end <= 4 * gib) {
            low_memory_end = std::max(low_memory_end, end);
        }
    }
    const Range archive = boot_facts.archive = loader.archive;
    if (archive.size() > 0 && archive.begin < lowest) {
        panic("too little memory to boot");
    }
    if (!boot_facts.memory.remove({archive.begin, align_up(archive.end, page_size)})) {
        panic("the memory map has too many ranges");
    }
}

template <typename Visit> void for_each_secondary(Visit visit) {
    std::ranges::for_each(std::span(acpi.apic_ids).subspan(1, acpi.core_count - 1), visit);
}

/// All cores start at once. One that is running already ignores a further start-up signal.
void start_secondaries() {
    std::copy(trampoline, trampoline_end, static_cast<std::byte*>(arch::direct_map({TRAMPOLINE})));
    const Nanoseconds deadline = now() + 10 * second;
    Nanoseconds next_signal = 0;
    // Acquire: pairs with the increment in board_secondary_main.
    while (cores_started.load(std::memory_order_acquire) < acpi.core_count) {
        if (now() > deadline) {
            panic("only ", cores_started.load(), " of ", acpi.core_count, " cores have started");
        }
        if (now() > next_signal) {
            for_each_secondary([](uint8_t id) { arch::apic::send_startup(id, {TRAMPOLINE}); });
            next_signal = now() + 10 * millisecond;
        }
        sys::arch::relax();
    }
}

sys::PciInfo describe_pci() {
    constexpr uint64_t io_apic = 0xfec00000;
    const uint64_t configuration_end = acpi.pci_configuration + acpi.pci_bus_count * mib;
    return {.configuration = acpi.pci_configuration,
            .bus_count = acpi.pci_bus_count,
            .window = {std::min(std::max(low_memory_end, configuration_end), io_apic), io_apic},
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
    const LoaderFacts loader = ask_loader({information}, signature);
    start_screen(loader.screen);
    mask_legacy_interrupts();
    arch::prepare_processors();
    arch::start_this_core(sys::CoreId{0});

    read_memory_map(loader);
    acpi = read_acpi(loader.root_pointer, arch::apic::own_id());
    boot(boot_facts);
}

extern "C" [[noreturn]] void board_secondary_main() {
    // In the firmware's order, and not in that of arrival: the same core gets the same number.
    const auto* place = std::ranges::find(acpi.apic_ids, arch::apic::own_id());
    arch::start_this_core(sys::CoreId{static_cast<uint32_t>(place - acpi.apic_ids.begin())});
    cores_started.fetch_add(1, std::memory_order_release);
    arch::idle();
}

void start(sys::NodeInfo& info) {
    arch::extend_direct_map({boot_facts.memory.ranges().back().end});
    // Calibration doubles as the pause that a core needs between INIT and its start-up signal.
    for_each_secondary(arch::apic::send_init);
    calibrate_clocks(acpi.timer_port, info);
    start_secondaries();
    info.pci = describe_pci();
}

/// On a PC, devices interrupt by message (MSI), so no line is ever masked.
void unmask_interrupt(unsigned /*line*/) {}

/// A reset wipes the screen, so this first leaves a minute to read it. If the clock has not been
/// started yet, it waits for ever.
void reset() {
    for (const Nanoseconds end = now() + 60 * second; has_screen() && now() < end;) {
        sys::arch::relax();
    }
    constexpr uint16_t reset_control = 0xcf9;
    constexpr uint8_t hard_reset = 6;
    arch::write_port(reset_control, hard_reset);
    for (;;) {
        asm volatile("cli; hlt");
    }
}

} // namespace barempi::kernel::board
