#include "libnic/pci/cards.h"

#include "libnic/pci/e1000.h"
#include "libnic/pci/virtio_net.h"

#include <cstdio>
#include <stdexcept>

namespace barempi::nic {

std::vector<std::unique_ptr<Nic>> open_pci_cards(DeviceAccess& access) {
    std::vector<std::unique_ptr<Nic>> started;
    std::string others;
    std::string failure;
    for (const PciDevice& card : PciDevice::find_network_cards(access, sys::kernel::info().pci)) {
        try {
            if (VirtioNet::drives(card)) {
                started.push_back(std::make_unique<VirtioNet>(access, card));
            } else if (E1000::drives(card)) {
                started.push_back(std::make_unique<E1000>(access, card));
            } else {
                std::array<char, 16> id{};
                std::snprintf(id.data(), id.size(), " %04x:%04x", card.vendor(), card.device());
                others += id.data();
            }
        } catch (const std::runtime_error& error) {
            card.forbid_dma();
            failure = error.what();
        }
    }
    if (started.empty()) {
        throw std::runtime_error(!failure.empty() ? failure
                                 : others.empty()
                                     ? "there is no network card on PCI"
                                     : "the network card is not supported; its PCI id is" + others);
    }
    return started;
}

} // namespace barempi::nic
