// A PC has its network on PCI.
#include "libnic/pci/cards.h"

namespace barempi::nic {

std::vector<std::unique_ptr<Nic>> open_cards(DeviceAccess& access) {
    return open_pci_cards(access);
}

} // namespace barempi::nic
