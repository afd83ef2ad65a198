// What drivers of USB devices need of a host controller (USB 2.0, chapter 9).
#pragma once

#include "libbase/bytes.h"
#include "libbase/time.h"

#include <stdexcept>

namespace barempi::nic::usb {

enum class Speed : uint8_t { high, full, low };

struct Device {
    uint8_t address = 0;
    Speed speed = Speed::full;
    uint16_t control_packet_size = 8;
};

struct Endpoint {
    uint8_t address = 0; ///< With 0x80 for the direction to the host.
    uint16_t packet_size = 0;

    bool is_in() const { return (address & 0x80) != 0; }
};

/// A setup packet, less its length.
struct ControlRequest {
    enum Type : uint8_t {
        to_interface = 0x01,
        to_endpoint = 0x02,
        to_port = 0x03,
        of_class = 0x20,
        of_vendor = 0x40,
        to_host = 0x80,
    };
    enum Code : uint8_t {
        get_status = 0,
        clear_feature = 1,
        set_feature = 3,
        set_address = 5,
        get_descriptor = 6,
        set_configuration = 9,
        set_interface = 11,
    };

    uint8_t type;
    uint8_t code;
    uint16_t value = 0;
    uint16_t index = 0;
};

/// A device has refused a request, or has not answered.
struct TransferError : std::runtime_error {
    using runtime_error::runtime_error;
};

class Host {
  public:
    static constexpr size_t largest_control_transfer = 1024;

    Host() = default;
    Host(const Host&) = delete;
    Host& operator=(const Host&) = delete;
    virtual ~Host() = default;

    /// Resets what is plugged into the controller's own port, if anything is.
    virtual std::optional<Speed> reset_root_port() = 0;
    /// Waits for a control transfer, and returns how many bytes it moved. Throws TransferError.
    virtual size_t control(const Device& device, ControlRequest request,
                           MutableBytes data = {}) = 0;
    virtual void pause(Nanoseconds time) = 0;
};

} // namespace barempi::nic::usb
