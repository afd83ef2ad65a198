// Synopsys's DesignWare USB 2.0 controller as a host, with plain buffer DMA. It does control and
// bulk transfers, in which it retries a NAK by itself, so it interrupts only when one is over.
#pragma once

#include "libnic/nic.h"
#include "libnic/usb/usb.h"

namespace barempi::nic::usb {

/// A part of DMA memory. One that a device writes must share no cache line with anything else.
struct DmaBuffer {
    MutableBytes bytes;
    uint32_t bus_address;

    DmaBuffer part(size_t offset, size_t size) const {
        return {bytes.subspan(offset, size), static_cast<uint32_t>(bus_address + offset)};
    }
};

/// One of the controller's channels, which carries one transfer at a time.
class Channel {
  public:
    enum class Kind : uint32_t { control = 0, bulk = 2 };
    enum class Token : uint32_t { data0 = 0, data1 = 2, setup = 3 };
    enum class Outcome { running, done, stalled, failed };

    explicit Channel(volatile std::byte* registers) : registers_(registers) {}

    void aim(const Device& device, Endpoint endpoint, Kind kind);
    /// A transfer to the host takes whole packets: `buffer` must have room up to the end of one.
    void start(DmaBuffer buffer, Token first);
    /// Returns the state of the transfer. If that has ended, this also clears the channel's
    /// interrupt.
    Outcome poll();
    void abort();

    // These two describe the transfer that has just ended.
    Bytes received() const;
    Token next_token() const;

  private:
    volatile std::byte* registers_;
    uint32_t characteristics_ = 0;
    Endpoint endpoint_;
    MutableBytes buffer_;
};

class Dwc2 final : public Host {
  public:
    using BusAddress = uint32_t (*)(uint64_t physical);

    /// The controller must already have power.
    Dwc2(DeviceAccess& access, uint64_t physical, BusAddress bus_address);

    std::optional<Speed> reset_root_port() override;
    size_t control(const Device& device, ControlRequest request, MutableBytes data) override;
    void pause(Nanoseconds time) override;

    /// Resets the controller, which cannot be used after that.
    void stop();

    DmaBuffer allocate(size_t size);
    /// A channel for the caller's own use, which interrupts whenever a transfer ends.
    Channel open_bulk(const Device& device, Endpoint endpoint);

  private:
    uint32_t read(size_t offset) const;
    void write(size_t offset, uint32_t value);
    void change(size_t offset, uint32_t clear, uint32_t set);
    bool await(size_t offset, uint32_t mask, uint32_t wanted);
    void reset(uint32_t what);
    void run_stage(const Device& device, uint8_t direction, DmaBuffer buffer, Channel::Token first);

    DeviceAccess& access_;
    BusAddress bus_address_;
    volatile std::byte* registers_;
    Channel control_;
    DmaBuffer control_buffer_;
    unsigned channels_in_use_ = 1;
};

} // namespace barempi::nic::usb
