// Bringing up a Raspberry Pi 3, which needs no device tree.
#include "kernel/arch/aarch64/cores.h"
#include "kernel/board/pi/firmware.h"
#include "kernel/board/pi/peripherals.h"
#include "kernel/board/rpi3/interrupts.h"
#include "kernel/entry.h"
#include "kernel/log.h"
#include "kernel/random.h"
#include "kernel/scheduler.h"
#include "libsys/board/pi.h"

namespace barempi::kernel::board {
namespace {

constexpr std::array<arch::Processor, 4> processors{{{0, 0xd8}, {1, 0xe0}, {2, 0xe8}, {3, 0xf0}}};
/// The firmware's code for the cores is there, with their spin table.
constexpr Range firmwares_own{0, page_size};

constinit BootFacts boot_facts;

/// config.txt names the archive's address. Only a device tree would tell its size, and the header
/// saves us from needing one.
const sys::ArchiveHeader& find_memory_and_archive(Range handed_over) {
    const Range ram{0, align_down(firmware::memory().end, page_size)};
    arch::map_directly(ram, Backing::owned);
    const uint64_t begin = handed_over.size() > 0 ? handed_over.begin : sys::pi::archive_address;
    const auto& header = *static_cast<const sys::ArchiveHeader*>(arch::direct_map({begin}));
    if (header.magic != sys::ArchiveHeader::our_magic) {
        panic("the firmware has loaded no boot archive; write the card again");
    }
    const uint64_t end = handed_over.size() > 0
                             ? handed_over.end
                             : begin + header.size + sys::largest_archive_trailer;
    boot_facts.archive = {begin, align_up(end, page_size)};
    if (boot_facts.archive.end > ram.end) {
        panic("too little memory to boot");
    }
    (void)boot_facts.memory.add(ram);
    for (const Range taken : {firmwares_own, arch::image_range(), boot_facts.archive}) {
        (void)boot_facts.memory.remove(taken);
    }
    return header;
}

void stir_in_generator() {
    constexpr uint32_t bits_to_discard = 0x40000; // The first are less random.
    const arch::Register control = pi::peripheral(0x104000);
    const arch::Register status = control + 4;
    const arch::Register data = control + 8;
    if ((control.read() & 1) == 0) {
        status.write(bits_to_discard);
        control.write(1);
    }
    const Nanoseconds deadline = now() + 10 * second;
    for (int word = 0; word < 32; word++) {
        while (status.read() >> 24 == 0) { // How many words are ready.
            if (now() > deadline) {
                panic("the board's random number generator has failed");
            }
        }
        stir(bytes_of(data.read()));
    }
}

} // namespace

void board_main(const arch::BootArguments& arguments) {
    pi::start(peripherals);
    prepare_interrupts();
    const unsigned most_cores = find_memory_and_archive(arguments.archive).most_cores;
    arch::adopt_processors(processors, arch::Conduit::none,
                           most_cores != 0 ? most_cores : sys::max_cores);
    boot(boot_facts);
}

void start(sys::NodeInfo& info) {
    arch::start_clock(info);
    arch::start_cores();
    stir_in_generator();
    info.board = {"rpi3"};
    info.pi = {.dwc2 = pi::start_usb(), .mac_address = firmware::mac_address()};
}

void reset() {
    pi::reset();
}

void hand_over(Physical kernel, Range archive) {
    arch::hand_over(kernel, archive, {});
}

} // namespace barempi::kernel::board
