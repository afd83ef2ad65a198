// A Raspberry Pi 3 has its network on USB.
#include "libsys/board/rpi3.h"

#include "libnic/usb/usb_nic.h"
#include "libsys/kernel.h"

namespace barempi::nic {

std::unique_ptr<Nic> open_nic(DeviceAccess& access) {
    constexpr uint64_t controller = sys::rpi3::peripherals + 0x980000;
    return std::make_unique<usb::UsbNic>(
        std::make_unique<usb::Dwc2>(access, controller, sys::rpi3::bus_address),
        sys::kernel::info().mac_address);
}

} // namespace barempi::nic
