// A network card, as its user sees it, and what a driver needs from the process that it lives in.
#pragma once

#include "libsys/abi.h"

#include <memory>
#include <vector>

namespace barempi::nic {

struct DmaMemory {
    MutableBytes bytes; ///< Zeroed and contiguous.
    uint64_t physical;
};

/// Gives a driver registers and DMA memory, which last as long as the process. The functions throw
/// std::runtime_error if they fail.
class DeviceAccess {
  public:
    DeviceAccess() = default;
    DeviceAccess(const DeviceAccess&) = delete;
    DeviceAccess& operator=(const DeviceAccess&) = delete;
    virtual ~DeviceAccess() = default;

    virtual volatile std::byte* map_registers(Range physical) = 0;
    virtual DmaMemory allocate_dma(size_t size) = 0;
};

struct LinkState {
    bool is_up = false;
    uint32_t megabits = 0; ///< Its speed, or 0 if the card does not tell.

    bool operator==(const LinkState&) const = default;
};

class Nic {
  public:
    /// Its index in sys::NodeInfo::interrupts.
    static constexpr unsigned interrupt_line = 0;
    static constexpr size_t standard_frame_size = 1514;
    static constexpr size_t jumbo_frame_size = 9014;

    Nic() = default;
    Nic(const Nic&) = delete;
    Nic& operator=(const Nic&) = delete;
    virtual ~Nic() = default;

    virtual std::string_view model() const = 0;
    virtual std::array<uint8_t, 6> mac() const = 0;
    /// The longest that it sends and receives.
    virtual size_t largest_frame() const { return standard_frame_size; }

    /// The next frame, or nothing. It stays valid until the next call.
    virtual Bytes receive() = 0;
    /// Room for the largest frame, or none while the card has too many to send.
    virtual MutableBytes begin_frame() = 0;
    virtual void send_frame(size_t size) = 0;
    /// Tells the card of all the frames that were queued. That is the costly part of sending, so it
    /// is done once for a batch.
    virtual void flush() = 0;

    /// Asks for an interrupt at the next frame. Returns false if one has arrived already.
    virtual bool prepare_to_sleep() = 0;
    /// Reads the link's state, and adapts the card to it. This may be slow, so call it seldom.
    virtual LinkState check_link() = 0;
    /// After this the card never touches memory, and cannot be used.
    virtual void stop() = 0;
};

/// Finds and starts the board's cards. Throws std::runtime_error if there is none, which says what
/// it found instead.
std::vector<std::unique_ptr<Nic>> open_cards(DeviceAccess& access);

} // namespace barempi::nic
