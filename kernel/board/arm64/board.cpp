// Bringing up an Arm machine from its device tree. The Pi 4 is one, with a few devices of its own.
#include "kernel/arch/aarch64/cores.h"
#include "kernel/arch/aarch64/uart.h"
#include "kernel/board/arm64/gic.h"
#include "kernel/board/jitter.h"
#include "kernel/board/pi/firmware.h"
#include "kernel/board/pi/peripherals.h"
#include "kernel/entry.h"
#include "kernel/log.h"
#include "kernel/scheduler.h"

namespace barempi::kernel::board {
namespace {

constexpr uint64_t pi_4_peripherals = 0xfe000000;

constinit DeviceTree tree;
constinit Physical tree_address;
constinit Range tree_range;
constinit BootFacts boot_facts;
constinit std::array<arch::Processor, tree.cpus.size()> processors{};

Bytes map_tree(Physical address) {
    constexpr uint64_t header_size = 40;
    if (address.value == 0 || !address.aligned(8) || address.value > 256 * gib) {
        return {};
    }
    const auto* first = static_cast<const std::byte*>(arch::direct_map(address));
    arch::map_directly({address.value, address.value + header_size}, Backing::owned);
    const uint64_t size =
        std::clamp<uint64_t>(__builtin_bswap32(*load<uint32_t>({first, header_size}, 4)),
                             header_size, DeviceTree::largest);
    tree_range = {align_down(address.value, page_size), align_up(address.value + size, page_size)};
    arch::map_directly(tree_range, Backing::owned);
    return {first, size};
}

/// A tree that cannot be read names no console. This then guesses from where the kernel lies: the
/// memory of a Pi 4 starts at 0, and that of QEMU's virt at 1 GiB.
void start_console(bool is_flawed) {
    using Kind = arch::Uart::Kind;
    constexpr uint64_t virts_uart = 0x09000000;
    const auto& [registers, is_pl011, spacing, width] = tree.console;
    const bool must_guess = is_flawed && registers.size() == 0;
    if (tree.is_pi_4 || (must_guess && arch::load_address.value < gib)) {
        pi::start(pi_4_peripherals);
    } else if (must_guess) {
        arch::use_as_console({Kind::pl011, virts_uart});
    } else if (registers.size() > 0) {
        arch::use_as_console(
            {is_pl011 ? Kind::pl011 : Kind::ns16550, registers.begin, spacing, width});
    }
}

void find_free_memory(Range archive) {
    constexpr Range out_of_reach{KERNEL_BASE - DIRECT_MAP, UINT64_MAX};
    if (tree.free.overlaps(out_of_reach)) {
        log("only the memory below 511 GiB is used");
    }
    RangeSet<64>& memory = boot_facts.memory = tree.free;
    const auto keep = [&](Range range) {
        if (!memory.remove(range)) {
            panic("the memory map has too many ranges");
        }
    };
    boot_facts.archive = archive;
    for (const Range range :
         {out_of_reach, tree_range, arch::image_range(),
          Range{align_down(archive.begin, page_size), align_up(archive.end, page_size)}}) {
        keep(range);
    }
    for (const auto& [affinity, word] : std::span(tree.cpus).first(tree.cpu_count)) {
        if (word != 0) {
            keep({align_down(word, page_size), align_up(word + 1, page_size)});
        }
    }
    (void)tree.ram.remove(out_of_reach);
    for (const Range range : tree.ram.ranges()) {
        arch::map_directly(range, Backing::owned);
    }
}

void adopt_processors() {
    using arch::Conduit;
    std::ranges::transform(tree.cpus, processors.begin(), [](DeviceTree::Cpu cpu) {
        return arch::Processor{cpu.affinity, cpu.release_address};
    });
    const Conduit conduit = tree.psci_method.empty()    ? Conduit::none
                            : tree.psci_method == "smc" ? Conduit::smc
                                                        : Conduit::hvc;
    arch::adopt_processors(std::span(processors).first(tree.cpu_count), conduit, sys::max_cores);
}

bool stir_in_rndr() {
    uint64_t features = 0;
    asm("mrs %0, id_aa64isar0_el1" : "=r"(features));
    unsigned good = 0;
    for (int tries = 0; features >> 60 != 0 && good < 8 && tries < 1000; tries++) {
        uint64_t value = 0; // A failure gives 0.
        asm volatile("mrs %0, s3_3_c2_c4_0" : "=r"(value) : : "cc");
        stir(bytes_of(value));
        good += value != 0 ? 1 : 0;
    }
    return good == 8;
}

/// Broadcom's RNG200. It throws its first bits away, and then samples at 1 MHz.
bool stir_in_pi_generator() {
    enum Offset : uint64_t { control = 0x00, bits_to_discard = 0x10, data = 0x20, fill = 0x24 };
    constexpr uint32_t enabled = 0x1fff;
    if (tree.generator == 0) {
        return false;
    }
    arch::map_directly({tree.generator, tree.generator + fill + 4}, Backing::device);
    const arch::Register first{tree.generator};
    if (((first + control).read() & enabled) == 0) {
        (first + bits_to_discard).write(0x40000);
        (first + fill).write(2 << 8);
        (first + control).write(3 << 13 | enabled);
    }
    unsigned words = 0;
    for (const Nanoseconds deadline = now() + 5 * second; words < 32 && now() < deadline;) {
        if (((first + fill).read() & 0xff) != 0) {
            stir(bytes_of((first + data).read()));
            words++;
        }
    }
    return words == 32;
}

void gather_randomness() {
    stir(tree.seed);
    const bool has_generator = stir_in_rndr() || stir_in_pi_generator();
    const arch::Register device{tree.gic.distributor.begin};
    if (!has_generator && tree.seed.size() < 32 && !stir_in_jitter([&] { device.read(); })) {
        panic("the link's keys need random numbers, but the machine has no generator that we know, "
              "its device tree no rng-seed, and its timing is too regular");
    }
}

} // namespace

void board_main(const arch::BootArguments& arguments) {
    tree_address = arguments.device_tree;
    const auto flaw = tree.read(map_tree(tree_address));
    start_console(flaw.has_value());
    if (flaw) {
        panic(*flaw);
    }
    // After an update, the tree has the seed that the earlier kernel had.
    stir(bytes_of(arguments.seed));
    find_free_memory(arguments.archive.size() > 0 ? arguments.archive : tree.archive);
    prepare_gic(tree.gic);
    adopt_processors();
    boot(boot_facts);
}

void start(sys::NodeInfo& info) {
    arch::start_clock(info);
    arch::start_cores();
    gather_randomness();
    if (tree.lacks_coherent_pci) {
        log("PCI is not used, since its DMA does not see the caches");
    }
    info.board = tree.is_pi_4 ? std::array<char, 8>{"rpi4"} : std::array<char, 8>{"arm64"};
    info.pci = tree.pci;
    if (tree.is_pi_4) {
        info.pi = {tree.genet, tree.genet == 0 ? pi::start_usb() : 0, firmware::mac_address()};
    }
}

/// Before the tree has told how to reset the machine, it halts.
void reset() {
    arch::reset_by_psci();
    pi::is_started() ? pi::reset() : arch::halt();
    __builtin_unreachable();
}

void hand_over(Physical kernel, Range archive) {
    arch::hand_over(kernel, archive, tree_address);
}

} // namespace barempi::kernel::board
