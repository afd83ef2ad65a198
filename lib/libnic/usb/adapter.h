// An Ethernet adapter on USB: how it wraps frames for its two bulk endpoints.
#pragma once

#include "libnic/nic.h"
#include "libnic/usb/descriptors.h"

#include <memory>

namespace barempi::nic::usb {

using Mac = std::array<uint8_t, 6>;

/// Where an adapter is, once it is configured.
struct Attachment {
    Device device;
    Endpoint in, out;
    Mac mac;
};

class Adapter {
  public:
    /// A transfer from any adapter fits into this, which is a multiple of every packet size.
    static constexpr size_t largest_transfer = 37 * 512;

    explicit Adapter(const Attachment& attachment) : attachment_(attachment) {}
    Adapter(const Adapter&) = delete;
    Adapter& operator=(const Adapter&) = delete;
    virtual ~Adapter() = default;

    const Attachment& attachment() const { return attachment_; }

    /// How much to ask of the IN endpoint at a time.
    virtual size_t transfer_size() const = 0;
    /// Takes the next good frame out of a transfer. Returns nothing once that is used up.
    virtual Bytes unwrap(Bytes& transfer) const = 0;
    /// What goes before each frame that is sent.
    virtual size_t header_size() const = 0;
    virtual void write_header(MutableBytes header, size_t frame_size) const = 0;
    /// Returns the link's state, and sets the adapter to what was negotiated. It
    /// takes a few control transfers.
    virtual LinkState check_link() = 0;
    virtual std::string_view model() const = 0;

  private:
    Attachment attachment_;
};

/// Goes through the hubs to the first adapter that we can drive, and starts it. The board's own
/// gets `board_mac`. Throws std::runtime_error, which says what it found instead.
std::unique_ptr<Adapter> find_adapter(Host& host, Mac board_mac);

} // namespace barempi::nic::usb
