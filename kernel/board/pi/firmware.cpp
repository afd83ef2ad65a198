#include "kernel/board/pi/firmware.h"

#include "kernel/board/pi/peripherals.h"
#include "kernel/log.h"
#include "libsys/board/pi.h"

namespace barempi::kernel::board::firmware {
namespace {

enum class Tag : uint32_t {
    get_mac_address = 0x00010003,
    get_arm_memory = 0x00010005,
    set_power_state = 0x00028001,
    get_clock_rate = 0x00030002,
    get_max_clock_rate = 0x00030004,
    set_clock_rate = 0x00038002,
};

using Values = std::array<uint32_t, 3>;

struct alignas(cache_line) Message {
    uint32_t size;
    uint32_t status;
    Tag tag;
    uint32_t room;
    uint32_t reply_size;
    Values values;
    uint32_t end;
};

Values ask(Tag tag, Values values = {}) {
    constexpr uint32_t property_channel = 8;
    constexpr uint32_t full = 1U << 31;
    constexpr uint32_t empty = 1U << 30;
    constexpr uint32_t success = 1U << 31;

    const arch::Register mailbox_read = pi::peripheral(0xb880);
    const arch::Register read_status = pi::peripheral(0xb898);
    const arch::Register mailbox_write = pi::peripheral(0xb8a0);
    const arch::Register write_status = pi::peripheral(0xb8b8);

    const Message message{sizeof(Message), 0, tag, sizeof values, 0, values, 0};
    static constinit Message shared{};
    shared = message;
    sys::arch::flush_cache(bytes_of(shared));
    const uint32_t mail =
        sys::pi::bus_address(arch::image_address(&shared).value) | property_channel;
    while ((write_status.read() & full) != 0) {
    }
    mailbox_write.write(mail);
    while ((read_status.read() & empty) != 0 || mailbox_read.read() != mail) {
    }
    sys::arch::flush_cache(bytes_of(shared));
    if (shared.status != success) {
        panic("the firmware has refused request ", Hex{static_cast<uint32_t>(tag)});
    }
    return shared.values;
}

} // namespace

Range memory() {
    const Values reply = ask(Tag::get_arm_memory);
    return {reply[0], uint64_t{reply[0]} + reply[1]};
}

std::array<uint8_t, 6> mac_address() {
    return *load<std::array<uint8_t, 6>>(bytes_of(ask(Tag::get_mac_address)));
}

uint32_t rate_hz(Clock clock) {
    return ask(Tag::get_clock_rate, {static_cast<uint32_t>(clock)})[1];
}

void run_at_full_speed() {
    constexpr auto arm = static_cast<uint32_t>(Clock::arm);
    ask(Tag::set_clock_rate, {arm, ask(Tag::get_max_clock_rate, {arm})[1]});
}

void power_usb() {
    constexpr uint32_t usb = 3;
    constexpr uint32_t on = 1;
    constexpr uint32_t wait = 2;
    if ((ask(Tag::set_power_state, {usb, on | wait})[1] & on) == 0) {
        panic("the firmware cannot power the USB controller");
    }
}

} // namespace barempi::kernel::board::firmware
