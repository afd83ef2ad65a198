// Finding an adapter behind any hubs (USB 2.0, sections 9.1.2 and 11.24). A Pi 3 B has its Ethernet
// behind one hub, and a B+ behind two.
#include "libbase/text.h"
#include "libnic/usb/cdc_ecm.h"
#include "libnic/usb/lan7800.h"
#include "libnic/usb/lan9514.h"

#include <bitset>
#include <deque>

namespace barempi::nic::usb {
namespace {

enum PortFeature : uint16_t { port_enable = 1, port_reset = 4, port_power = 8 };
enum PortStatus : uint32_t {
    connected = 1 << 0,
    enabled = 1 << 1,
    resetting = 1 << 4,
    low_speed = 1 << 9,
    high_speed = 1 << 10,
};

struct Hub {
    Device device;
    uint8_t port_count;
    std::bitset<256> visited{};
};

class Search {
  public:
    Search(Host& host, Mac board_mac) : host_(host), board_mac_(board_mac) {}

    /// Devices take time to connect once they have power, so this polls the hubs for up to 5 s.
    std::unique_ptr<Adapter> run() {
        const auto speed = host_.reset_root_port();
        auto adapter = speed ? attach(*speed) : nullptr;
        for (int round = 0; !adapter && !hubs_.empty() && round < 50; round++) {
            host_.pause(100 * millisecond);
            for (size_t index = 0, count = hubs_.size(); !adapter && index < count; index++) {
                adapter = visit_ports(hubs_[index]);
            }
        }
        if (!adapter) {
            throw std::runtime_error(others_.empty()
                                         ? "there is no network adapter on USB"
                                         : "there is no driver for the USB devices" + others_);
        }
        return adapter;
    }

  private:
    std::unique_ptr<Adapter> visit_ports(Hub& hub) {
        for (uint16_t port = 1; port <= hub.port_count; port++) {
            if (hub.visited[port] || (status_of(hub, port) & connected) == 0) {
                continue;
            }
            hub.visited[port] = true;
            const size_t hubs_before = hubs_.size();
            try {
                // A slower device would need split transactions. It is a keyboard or the like.
                if (const auto speed = reset(hub, port); speed == hub.device.speed) {
                    if (auto adapter = attach(*speed)) {
                        return adapter;
                    }
                }
            } catch (const TransferError& error) {
                others_ += std::string(" (") + error.what() + ")";
            }
            // The port is disabled, because its device may still answer to address 0.
            if (hubs_.size() == hubs_before) {
                tell_port(hub, port, ControlRequest::clear_feature, port_enable);
            }
        }
        return nullptr;
    }

    std::optional<Speed> reset(const Hub& hub, uint16_t port) {
        host_.pause(100 * millisecond); // For the contacts to settle.
        tell_port(hub, port, ControlRequest::set_feature, port_reset);
        for (int tries = 0; tries < 25; tries++) {
            host_.pause(20 * millisecond);
            const uint32_t status = status_of(hub, port);
            if ((status & (enabled | resetting)) == enabled) {
                host_.pause(50 * millisecond);
                return (status & high_speed) != 0  ? Speed::high
                       : (status & low_speed) != 0 ? Speed::low
                                                   : Speed::full;
            }
        }
        return std::nullopt;
    }

    /// Gives an address to the device that has just been reset, and starts it if it is a hub or an
    /// adapter.
    std::unique_ptr<Adapter> attach(Speed speed) {
        constexpr uint8_t hub_class = 9;
        Device device{.speed = speed,
                      .control_packet_size = uint16_t(speed == Speed::high ? 64 : 8)};
        DeviceDescriptor facts{};
        read_descriptor(host_, device, DescriptorType::device, 0, mutable_bytes_of(facts).first(8));
        if (facts.control_packet_size < 8 || facts.control_packet_size > 64 ||
            !std::has_single_bit(facts.control_packet_size) || last_address_ == 127) {
            throw TransferError("a device has a malformed descriptor");
        }
        device.control_packet_size = facts.control_packet_size;
        host_.control(device, {0, ControlRequest::set_address, ++last_address_});
        host_.pause(10 * millisecond);
        device.address = last_address_;
        read_descriptor(host_, device, DescriptorType::device, 0, mutable_bytes_of(facts));

        for (uint8_t index = 0; index < facts.configuration_count; index++) {
            const auto configuration = read_configuration(device, index);
            if (configuration && facts.device_class == hub_class) {
                configure(device, *configuration);
                add_hub(device);
                return nullptr;
            }
            if (auto adapter = configuration ? drive(device, facts, *configuration) : nullptr) {
                return adapter;
            }
        }
        others_ += Text(" ", Hex{facts.vendor}, ":", Hex{facts.product}).view();
        return nullptr;
    }

    std::unique_ptr<Adapter> drive(const Device& device, const DeviceDescriptor& facts,
                                   const Configuration& configuration) {
        const Interface* data = configuration.data_interface();
        if (!data) {
            return nullptr;
        }
        const Attachment attachment{device, *data->bulk_in, *data->bulk_out, board_mac_};
        if (Lan9514::drives(facts)) {
            configure(device, configuration);
            return std::make_unique<Lan9514>(host_, attachment);
        }
        if (Lan7800::drives(facts)) {
            configure(device, configuration);
            return std::make_unique<Lan7800>(host_, attachment);
        }
        if (CdcEcm::control_interface(configuration)) {
            configure(device, configuration);
            return CdcEcm::start(host_, attachment, configuration);
        }
        return nullptr;
    }

    std::optional<Configuration> read_configuration(const Device& device, uint8_t index) {
        std::array<std::byte, Host::largest_control_transfer> room{};
        auto read = [&](size_t size) {
            return read_descriptor(host_, device, DescriptorType::configuration, index,
                                   std::span(room).first(std::min(size, room.size())));
        };
        return parse_configuration(read(load<uint16_t>(read(9), 2).value_or(9)));
    }

    void configure(const Device& device, const Configuration& configuration) {
        host_.control(device, {0, ControlRequest::set_configuration, configuration.value});
        host_.pause(10 * millisecond);
    }

    void add_hub(const Device& device) {
        std::array<uint8_t, 7> descriptor{};
        read_descriptor(host_, device, DescriptorType::hub, 0, mutable_bytes_of(descriptor));
        const Hub& hub = hubs_.emplace_back(Hub{device, descriptor[2]});
        for (uint16_t port = 1; port <= hub.port_count; port++) {
            tell_port(hub, port, ControlRequest::set_feature, port_power);
        }
        host_.pause(2 * millisecond * descriptor[5]); // Until the power is good.
    }

    void tell_port(const Hub& hub, uint16_t port, ControlRequest::Code code, PortFeature feature) {
        host_.control(hub.device,
                      {ControlRequest::of_class | ControlRequest::to_port, code, feature, port});
    }

    uint32_t status_of(const Hub& hub, uint16_t port) {
        constexpr uint8_t type =
            ControlRequest::to_host | ControlRequest::of_class | ControlRequest::to_port;
        uint32_t status = 0;
        host_.control(hub.device, {type, ControlRequest::get_status, 0, port},
                      mutable_bytes_of(status));
        return status;
    }

    Host& host_;
    Mac board_mac_;
    std::deque<Hub> hubs_; // It grows while one is being visited.
    uint8_t last_address_ = 0;
    std::string others_;
};

} // namespace

std::unique_ptr<Adapter> find_adapter(Host& host, Mac board_mac) {
    return Search(host, board_mac).run();
}

} // namespace barempi::nic::usb
