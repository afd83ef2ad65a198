// Which driver each card on PCI has.
#pragma once

#include "libnic/nic.h"

namespace barempi::nic {

/// Starts each card that has a driver. Throws std::runtime_error if none starts.
std::vector<std::unique_ptr<Nic>> open_pci_cards(DeviceAccess& access);

} // namespace barempi::nic
