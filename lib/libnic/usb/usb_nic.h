// A network card made of a DWC2 controller and an adapter: one transfer is under way in each
// direction, and the next is ready behind it.
#pragma once

#include "libnic/usb/adapter.h"
#include "libnic/usb/dwc2.h"

namespace barempi::nic::usb {

class UsbNic final : public Nic {
  public:
    UsbNic(std::unique_ptr<Dwc2> host, Mac board_mac);

    std::string_view model() const override { return adapter_->model(); }
    Mac mac() const override { return adapter_->attachment().mac; }
    Bytes receive() override;
    MutableBytes begin_frame() override;
    void send_frame(size_t size) override;
    void flush() override;
    bool prepare_to_sleep() override;
    LinkState check_link() override;
    void stop() override;

  private:
    static constexpr size_t slot_count = 256;
    static constexpr size_t slot_size = 1536;

    struct Pipe {
        Endpoint endpoint;
        Channel channel;
        Channel::Token token = Channel::Token::data0;
        unsigned failures = 0; ///< How many transfers in a row have failed.
    };

    /// Returns nothing while the pipe's transfer runs, and then whether it succeeded.
    std::optional<bool> finish(Pipe& pipe);
    void start_receiving();
    void take_transfer();
    DmaBuffer slot(size_t number) const;

    std::unique_ptr<Dwc2> host_;
    std::unique_ptr<Adapter> adapter_;
    Pipe in_, out_;

    std::array<DmaBuffer, 2> incoming_;
    size_t filling_ = 0;
    Bytes unread_; // The frames not yet taken from the buffer that is not being filled.

    DmaBuffer outgoing_;
    std::array<uint16_t, slot_count> sizes_{};
    size_t queued_ = 0; // This and `sent_` count frames since the start.
    size_t sent_ = 0;
    size_t offset_ = 0;           // How much of the current frame has been sent.
    std::optional<size_t> piece_; // The size of the transfer under way.

    bool has_link_ = false;
};

} // namespace barempi::nic::usb
