// A USB device that answers anything: its descriptors, and then its transfers.
#include "libnic/usb/adapter.h"
#include "test/fuzz/fuzzer.h"

namespace barempi::fuzzing {
namespace {

namespace usb = nic::usb;

class Liar final : public usb::Host {
  public:
    explicit Liar(Input& input) : input_(input) {}

    std::optional<usb::Speed> reset_root_port() override { return usb::Speed::high; }
    void pause(Nanoseconds /*time*/) override {}

    size_t control(const usb::Device& /*device*/, usb::ControlRequest request,
                   MutableBytes data) override {
        require(data.size() <= largest_control_transfer);
        if (!input_.has_more()) {
            throw usb::TransferError("unplugged");
        }
        return (request.type & usb::ControlRequest::to_host) == 0
                   ? data.size()
                   : data.size() - put(data, input_.piece(data.size())).size();
    }

  private:
    Input& input_;
};

} // namespace

void fuzz(Input input) {
    const std::vector<std::byte> bytes = input.piece();
    usb::parse_configuration(bytes);
    usb::parse_mac_string(bytes);
    try {
        Liar host(input);
        const auto adapter = usb::find_adapter(host, {});
        for (Bytes rest = bytes, frame; !(frame = adapter->unwrap(rest)).empty();) {
            require_within(frame, bytes);
        }
        adapter->check_link();
    } catch (const std::runtime_error& refusal) {
        require(*refusal.what() != '\0');
    }
}

} // namespace barempi::fuzzing
