// Which network card a PC has.
#include "libnic/pci/e1000.h"
#include "libnic/pci/virtio_net.h"
#include "libsys/kernel.h"

#include <cstdio>
#include <stdexcept>

namespace barempi::nic {

std::unique_ptr<Nic> open_nic(DeviceAccess& access) {
    std::string others;
    for (const PciDevice& card : PciDevice::find_network_cards(access, sys::kernel::info().pci)) {
        if (VirtioNet::drives(card)) {
            return std::make_unique<VirtioNet>(access, card);
        }
        if (E1000::drives(card)) {
            return std::make_unique<E1000>(access, card);
        }
        std::array<char, 16> id{};
        std::snprintf(id.data(), id.size(), " %04x:%04x", card.vendor(), card.device());
        others += id.data();
    }
    throw std::runtime_error(others.empty()
                                 ? "there is no network card on PCI Express"
                                 : "the network card is not supported; its PCI id is" + others);
}

} // namespace barempi::nic
