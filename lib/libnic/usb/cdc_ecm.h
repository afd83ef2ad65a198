// The standard class of USB Ethernet adapters (CDC ECM 1.2), which QEMU emulates. Each transfer
// carries one frame.
#pragma once

#include "libnic/usb/adapter.h"

namespace barempi::nic::usb {

class CdcEcm final : public Adapter {
  public:
    /// Null unless the configuration is one of this class.
    static const Interface* control_interface(const Configuration& configuration);
    static std::unique_ptr<Adapter> start(Host& host, Attachment attachment,
                                          const Configuration& configuration);
    using Adapter::Adapter;

    size_t transfer_size() const override { return 2 * kib; }
    Bytes unwrap(Bytes& transfer) const override { return std::exchange(transfer, {}); }
    size_t header_size() const override { return 0; }
    void write_header(MutableBytes /*header*/, size_t /*frame_size*/) const override {}
    /// An adapter of this class follows the link's speed and duplex by itself.
    LinkState check_link() override { return {true}; }
    std::string_view model() const override { return "USB adapter"; }
};

} // namespace barempi::nic::usb
