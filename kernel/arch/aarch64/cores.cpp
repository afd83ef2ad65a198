// Arm's Power State Coordination Interface (DEN 0022), and the spin table of Linux's "Booting
// AArch64 Linux".
#include "kernel/arch/aarch64/cores.h"

#include "kernel/log.h"
#include "kernel/random.h"
#include "kernel/scheduler.h"
#include "sys_arch.h"
#include "sys_device.h"

namespace barempi::kernel::arch {
namespace {

enum class Psci : uint64_t {
    cpu_off = 0x84000002,
    system_reset = 0x84000009,
    cpu_on = 0xc4000003,
    affinity_info = 0xc4000004,
};

constinit std::array<Processor, sys::max_cores> processors{}; // The boot core is first.
constinit unsigned processor_count = 0;
constinit unsigned wanted_count = 0;
constinit Conduit psci = Conduit::none;
constinit std::atomic<unsigned> cores_running = 1;
constinit std::atomic<uint64_t> next_kernel = 0;

/// The firmware may change x0 to x17.
int64_t call(Psci function, uint64_t first = 0, uint64_t second = 0) {
    register uint64_t x0 asm("x0") = static_cast<uint64_t>(function);
    register uint64_t x1 asm("x1") = first;
    register uint64_t x2 asm("x2") = second;
    register uint64_t x3 asm("x3") = psci == Conduit::hvc ? 1 : 0;
    asm volatile("cbnz x3, 1f; smc #0; b 2f; 1: hvc #0; 2:"
                 : "+r"(x0), "+r"(x1), "+r"(x2), "+r"(x3)
                 :
                 : "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15",
                   "x16", "x17", "memory");
    return static_cast<int32_t>(x0);
}

/// Its core reads it with the caches off.
void set_release_word(const Processor& processor, uint64_t value) {
    map_directly({processor.release_address, processor.release_address + sizeof value},
                 Backing::owned);
    auto& word = *static_cast<uint64_t*>(direct_map({processor.release_address}));
    word = value;
    sys::arch::flush_cache(bytes_of(word));
}

std::span<const Processor> secondaries(unsigned count) {
    return std::span(processors).subspan(1, count - 1);
}

template <typename Condition> bool await(Condition is_met) {
    for (const Nanoseconds deadline = now() + 10 * second; !is_met(); sys::arch::relax()) {
        if (now() > deadline) {
            return false;
        }
    }
    return true;
}

void flush(Range physical) {
    sys::arch::flush_cache(
        {static_cast<const std::byte*>(direct_map({physical.begin})), physical.size()});
}

} // namespace

uint64_t own_affinity() {
    uint64_t id = 0;
    asm("mrs %0, mpidr_el1" : "=r"(id));
    return id & 0xff00ffffff;
}

void adopt_processors(std::span<const Processor> all, Conduit conduit, unsigned most) {
    psci = conduit;
    processors[processor_count++] = {own_affinity()};
    for (const Processor& processor : all) {
        if (processor.affinity != own_affinity() && processor_count < processors.size()) {
            processors[processor_count++] = processor;
        }
    }
    if (processor_count < all.size()) {
        log("only ", processor_count, " of the machine's ", all.size(), " cores are used");
    }
    wanted_count = std::min(processor_count, most);
    board::start_interrupts(join_cores(sys::CoreId{0}).id);
}

uint64_t affinity_of(sys::CoreId core) {
    return processors[static_cast<size_t>(core)].affinity;
}

/// A core that is not wanted leaves its spin table too, since QEMU would spend a processor on it.
void start_cores() {
    const uint64_t entry = image_address(core_entry).value;
    for (const Processor& processor : secondaries(processor_count)) {
        if (processor.release_address != 0) {
            set_release_word(processor, entry);
        } else if (&processor < &processors[0] + wanted_count) {
            if (const int64_t error = call(Psci::cpu_on, processor.affinity, entry); error != 0) {
                panic("the firmware does not start core ", Hex{processor.affinity},
                      ": PSCI's error is -", static_cast<uint64_t>(-error));
            }
        }
    }
    asm volatile("sev");
    // Acquire: pairs with the increment in secondary_main.
    if (!await([] { return cores_running.load(std::memory_order_acquire) == wanted_count; })) {
        panic("only ", cores_running.load(), " of ", wanted_count, " cores have started");
    }
}

extern "C" [[noreturn]] void secondary_main() {
    const auto number = static_cast<uint32_t>(
        std::ranges::find(processors, own_affinity(), &Processor::affinity) - processors.begin());
    if (number >= wanted_count) {
        halt();
    }
    board::start_interrupts(join_cores(sys::CoreId{number}).id);
    cores_running.fetch_add(1, std::memory_order_release);
    idle();
}

void leave_if_asked() {
    constexpr uint64_t await_release = 4; // The second instruction of every kernel.
    const Physical kernel{next_kernel.load()};
    if (kernel.value == 0) {
        return;
    }
    const uint64_t word = processors[static_cast<size_t>(this_core().id)].release_address;
    stop_timer();
    cores_running--;
    if (word != 0) {
        leave_kernel_for(kernel + await_release, {word, 0, 0, 0});
    }
    call(Psci::cpu_off);
    halt();
}

void hand_over(Physical kernel, Range archive, Physical device_tree) {
    flush({kernel.value, archive.end});
    for (const Processor& processor : secondaries(processor_count)) {
        if (processor.release_address != 0) {
            set_release_word(processor, 0);
        }
    }
    const uint64_t seed = uint64_t{random_word()} << 32 | random_word();
    next_kernel = kernel.value;
    unlock_kernel(); // A core that waits for the lock takes no interrupt.
    for (uint32_t core = 1; core < wanted_count; core++) {
        interrupt_core(sys::CoreId{core});
    }
    const auto is_off = [](const Processor& processor) {
        constexpr int64_t off = 1;
        return processor.release_address != 0 ||
               call(Psci::affinity_info, processor.affinity) == off;
    };
    if (!await([&] {
            return cores_running == 1 && std::ranges::all_of(secondaries(wanted_count), is_off);
        })) {
        panic("a core does not stop for the update");
    }
    // A core of a spin table cannot tell when it has run its last instruction here.
    const Nanoseconds end = now() + 100 * millisecond;
    await([&] { return now() > end; });
    stop_timer();
    leave_kernel_for(kernel, {device_tree.value, archive.begin, archive.end, seed});
}

void reset_by_psci() {
    if (psci != Conduit::none) {
        call(Psci::system_reset);
    }
}

void halt() {
    for (;;) {
        asm volatile("wfi");
    }
}

} // namespace barempi::kernel::arch
