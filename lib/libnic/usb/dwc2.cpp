#include "libnic/usb/dwc2.h"

#include "libsys/kernel.h"
#include "sys_device.h"

namespace barempi::nic::usb {
namespace {

using sys::arch::flush_cache;
using sys::arch::read_register;
using sys::arch::write_register;

enum CoreRegister : size_t {
    bus_config = 0x008,
    usb_config = 0x00c,
    reset_control = 0x010,
    interrupts = 0x014,
    interrupt_mask = 0x018,
    receive_fifo = 0x024,
    transmit_fifo = 0x028,
    identity = 0x040,
    periodic_fifo = 0x100,
    host_config = 0x400,
    channel_interrupt_mask = 0x418,
    root_port = 0x440,
    first_channel = 0x500,
    clock_gating = 0xe00,
};

enum ChannelRegister : size_t {
    characteristics = 0x00,
    split_control = 0x04,
    events = 0x08,
    event_mask = 0x0c,
    transfer = 0x10,
    dma_address = 0x14,
    channel_stride = 0x20,
};

enum Event : uint32_t { complete = 1 << 0, halted = 1 << 1, stall = 1 << 3 };

constexpr uint32_t channel_enable = 1U << 31;
constexpr uint32_t channel_disable = 1U << 30;

enum RootPort : uint32_t {
    port_connected = 1 << 0,
    port_enabled = 1 << 2,
    cleared_by_one = 1 << 1 | port_enabled | 1 << 3 | 1 << 5,
    port_reset = 1 << 8,
    port_power = 1 << 12,
};

} // namespace

void Channel::aim(const Device& device, Endpoint endpoint, Kind kind) {
    constexpr uint32_t one_transaction_a_frame = 1 << 20;
    endpoint_ = endpoint;
    characteristics_ =
        endpoint.packet_size | (endpoint.address & 0xfU) << 11 | (endpoint.is_in() ? 1 << 15 : 0) |
        (device.speed == Speed::low ? 1 << 17 : 0) | static_cast<uint32_t>(kind) << 18 |
        one_transaction_a_frame | uint32_t{device.address} << 22;
    write_register(registers_ + split_control, 0);
    write_register(registers_ + event_mask, halted);
}

void Channel::start(DmaBuffer buffer, Token first) {
    const size_t packet = endpoint_.packet_size;
    const size_t packets = std::max<size_t>((buffer.bytes.size() + packet - 1) / packet, 1);
    buffer_ = {buffer.bytes.data(), endpoint_.is_in() ? packets * packet : buffer.bytes.size()};
    flush_cache(buffer_);
    write_register(registers_ + events, UINT32_MAX);
    write_register(registers_ + transfer,
                   buffer_.size() | packets << 19 | static_cast<uint32_t>(first) << 29);
    write_register(registers_ + dma_address, buffer.bus_address);
    write_register(registers_ + characteristics, characteristics_ | channel_enable);
}

Channel::Outcome Channel::poll() {
    const uint32_t seen = read_register(registers_ + events);
    if ((seen & halted) == 0) {
        return Outcome::running;
    }
    write_register(registers_ + events, seen);
    return (seen & complete) != 0 ? Outcome::done
           : (seen & stall) != 0  ? Outcome::stalled
                                  : Outcome::failed;
}

void Channel::abort() {
    write_register(registers_ + characteristics,
                   characteristics_ | channel_enable | channel_disable);
}

Bytes Channel::received() const {
    const size_t left = read_register(registers_ + transfer) & 0x7ffff;
    const Bytes bytes = buffer_.first(buffer_.size() - std::min(left, buffer_.size()));
    flush_cache(bytes);
    return bytes;
}

Channel::Token Channel::next_token() const {
    return Token{read_register(registers_ + transfer) >> 29 & 3};
}

Dwc2::Dwc2(DeviceAccess& access, uint64_t physical, BusAddress bus_address)
    : access_(access), bus_address_(bus_address),
      registers_(access.map_registers({physical, physical + sys::page_size})),
      control_(registers_ + first_channel), control_buffer_(allocate(largest_control_transfer)) {
    constexpr uint32_t interrupts_on = 1 << 0;
    constexpr uint32_t burst_length = 3 << 1; // The BCM2837 has its own meaning for bits 1 to 4.
    constexpr uint32_t wait_for_writes = 1 << 4;
    constexpr uint32_t dma = 1 << 5;
    constexpr uint32_t ulpi_vbus_and_pulsing = 1 << 20 | 1 << 22;
    constexpr uint32_t not_8_bit_utmi = 1 << 3 | 1 << 4 | 1 << 17 | 1 << 19;
    constexpr uint32_t on_the_go = 1 << 8 | 1 << 9;
    constexpr uint32_t core = 1 << 0;
    constexpr uint32_t all_transmit_fifos = 1 << 5 | 0x10 << 6;
    constexpr uint32_t the_receive_fifo = 1 << 4;
    constexpr uint32_t fifo_words = 1024;
    constexpr uint32_t any_channel = 1 << 25;

    if (read(identity) >> 16 != 0x4f54) {
        throw std::runtime_error("there is no DWC2 USB controller; is this a Raspberry Pi 3?");
    }
    change(bus_config, interrupts_on, 0);
    change(usb_config, ulpi_vbus_and_pulsing, 0);
    reset(core);
    pause(100 * millisecond);
    change(usb_config, not_8_bit_utmi | on_the_go, 0);
    change(bus_config, burst_length, wait_for_writes | dma);

    write(clock_gating, 0);
    change(host_config, 3, 0); // The PHY's clock is 30 or 60 MHz.
    write(receive_fifo, fifo_words);
    write(transmit_fifo, fifo_words << 16 | fifo_words);
    write(periodic_fifo, fifo_words << 16 | 2 * fifo_words);
    reset(all_transmit_fifos);
    reset(the_receive_fifo);
    change(root_port, cleared_by_one, port_power);

    write(channel_interrupt_mask, 0);
    write(interrupts, UINT32_MAX);
    write(interrupt_mask, any_channel);
    change(bus_config, 0, interrupts_on);
}

void Dwc2::stop() {
    constexpr uint32_t whole_core = 1 << 0;
    reset(whole_core);
}

std::optional<Speed> Dwc2::reset_root_port() {
    if (!await(root_port, port_connected, port_connected)) {
        return std::nullopt;
    }
    pause(100 * millisecond);
    change(root_port, cleared_by_one, port_reset);
    pause(50 * millisecond);
    change(root_port, cleared_by_one | port_reset, 0);
    pause(20 * millisecond);
    if (!await(root_port, port_enabled, port_enabled)) {
        return std::nullopt;
    }
    return static_cast<Speed>(read(root_port) >> 17 & 3);
}

size_t Dwc2::control(const Device& device, ControlRequest request, MutableBytes data) {
    constexpr uint8_t in = ControlRequest::to_host;
    const auto direction = static_cast<uint8_t>(request.type & in);
    put(put(control_buffer_.bytes, bytes_of(request)),
        bytes_of(static_cast<uint16_t>(data.size())));
    run_stage(device, 0, control_buffer_.part(0, 8), Channel::Token::setup);
    if (!data.empty()) {
        put(control_buffer_.bytes, data);
        run_stage(device, direction, control_buffer_.part(0, data.size()), Channel::Token::data1);
    }
    const bool was_in = direction == in && !data.empty();
    if (was_in) {
        const Bytes reply = control_.received();
        data = data.first(std::min(data.size(), reply.size()));
        put(data, reply.first(data.size()));
    }
    run_stage(device, was_in ? 0 : in, control_buffer_.part(0, 0), Channel::Token::data1);
    return data.size();
}

void Dwc2::run_stage(const Device& device, uint8_t direction, DmaBuffer buffer,
                     Channel::Token first) {
    control_.aim(device, {direction, device.control_packet_size}, Channel::Kind::control);
    control_.start(buffer, first);
    const Nanoseconds start = sys::kernel::now();
    Channel::Outcome outcome{};
    while ((outcome = control_.poll()) == Channel::Outcome::running) {
        const Nanoseconds waited = sys::kernel::now() - start;
        if (waited > 5 * second) {
            control_.abort();
            pause(millisecond);
            break;
        }
        if (waited > 100 * microsecond) {
            pause(100 * microsecond);
        }
    }
    if (outcome != Channel::Outcome::done) {
        throw TransferError(outcome == Channel::Outcome::stalled ? "a USB device refuses a request"
                                                                 : "a USB device does not answer");
    }
}

void Dwc2::pause(Nanoseconds time) {
    for (const Nanoseconds end = sys::kernel::now() + time; sys::kernel::now() < end;) {
        sys::kernel::wait_any({}, end);
    }
}

DmaBuffer Dwc2::allocate(size_t size) {
    const DmaMemory memory = access_.allocate_dma(size);
    return {memory.bytes.first(size), bus_address_(memory.physical)};
}

Channel Dwc2::open_bulk(const Device& device, Endpoint endpoint) {
    const unsigned index = channels_in_use_++;
    Channel channel(registers_ + first_channel + index * channel_stride);
    channel.aim(device, endpoint, Channel::Kind::bulk);
    change(channel_interrupt_mask, 0, 1U << index);
    return channel;
}

uint32_t Dwc2::read(size_t offset) const {
    return read_register(registers_ + offset);
}

void Dwc2::write(size_t offset, uint32_t value) {
    write_register(registers_ + offset, value);
}

void Dwc2::change(size_t offset, uint32_t clear, uint32_t set) {
    write(offset, (read(offset) & ~clear) | set);
}

bool Dwc2::await(size_t offset, uint32_t mask, uint32_t wanted) {
    for (int tries = 0; tries < 1000; tries++) {
        if ((read(offset) & mask) == wanted) {
            return true;
        }
        pause(millisecond);
    }
    return false;
}

void Dwc2::reset(uint32_t what) {
    constexpr uint32_t bus_idle = 1U << 31;
    constexpr uint32_t any_reset = 0x3f;
    const bool was_idle = await(reset_control, bus_idle, bus_idle);
    write(reset_control, what);
    if (!was_idle || !await(reset_control, any_reset, 0)) {
        throw std::runtime_error("the USB controller does not come out of its reset");
    }
    pause(microsecond);
}

} // namespace barempi::nic::usb
