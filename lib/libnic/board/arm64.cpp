// A Raspberry Pi has its network on its chip or on USB, and any other Arm machine on PCI.
#include "libnic/genet/genet.h"
#include "libnic/pci/cards.h"
#include "libnic/usb/usb_nic.h"
#include "libsys/board/pi.h"
#include "libsys/kernel.h"

namespace barempi::nic {

std::vector<std::unique_ptr<Nic>> open_cards(DeviceAccess& access) {
    const auto& [genet, dwc2, mac] = sys::kernel::info().pi;
    if (genet == 0 && dwc2 == 0) {
        return open_pci_cards(access);
    }
    std::vector<std::unique_ptr<Nic>> cards;
    if (genet != 0) {
        cards.push_back(std::make_unique<Genet>(access, genet, mac));
    } else {
        cards.push_back(std::make_unique<usb::UsbNic>(
            std::make_unique<usb::Dwc2>(access, dwc2, sys::pi::bus_address), mac));
    }
    return cards;
}

} // namespace barempi::nic
