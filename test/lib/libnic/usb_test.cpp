// Enumeration, and the Pi's two Ethernet chips, against a model of the boards' USB trees. Register
// numbers and values here are spelled out from FreeBSD's and Circle's drivers, not taken from ours.
#include "libnic/usb/adapter.h"

#include <algorithm>
#include <gtest/gtest.h>
#include <map>
#include <random>

namespace barempi::nic::usb {
namespace {

using Octets = std::vector<uint8_t>;

Bytes view(const Octets& octets) {
    return std::as_bytes(std::span(octets));
}

const Octets chip_configuration{9, 2,    39, 0,    1, 1, 0, 0xe0, 1,    9, 4,  0, 0,
                                3, 0xff, 0,  0xff, 0, 7, 5, 0x81, 2,    0, 2,  0, 7,
                                5, 2,    2,  0,    2, 0, 7, 5,    0x83, 3, 16, 0, 4};

struct Model;
using Ports = std::vector<std::shared_ptr<Model>>;

struct Model {
    uint16_t product;
    Speed speed = Speed::high;
    Ports ports{}; // A hub's.
    unsigned polls_until_connected = 0;

    uint8_t address = 0;
    bool enabled = false, powered = false, configured = false;
    std::map<uint16_t, uint32_t> registers{}, phy{{1, 0x7809}};
    std::vector<uint16_t> written{};

    void write(uint16_t index, uint32_t value) {
        const uint16_t access = product == 0xec00 ? 0x114 : 0x120;
        const uint16_t config = product == 0xec00 ? 0x14 : 0x10;
        const uint16_t power = product == 0xec00 ? 0x20 : 0x14;
        written.push_back(index);
        if (index == config && (value & (product == 0xec00 ? 8 : 2)) != 0) {
            registers.clear();
        } else if (index == power) {
            registers[index] = 0x80;
        } else if (index == access) {
            ASSERT_EQ(value & 0xf801, 0x801) << "PHY 1, busy";
            uint32_t& data = registers[access + 4];
            (value & 2) != 0 ? phy[value >> 6 & 31] = data : data = phy[value >> 6 & 31];
        } else {
            registers[index] = value;
        }
    }
};

class Tree final : public Host {
  public:
    explicit Tree(Model root) : root(std::move(root)) {}

    std::optional<Speed> reset_root_port() override {
        root.enabled = true;
        return root.speed;
    }

    void pause(Nanoseconds /*time*/) override {}

    size_t control(const Device& device, ControlRequest request, MutableBytes data) override {
        std::vector<Model*> listeners;
        for (std::vector<Model*> rest{&root}; !rest.empty();) {
            Model* model = rest.back();
            rest.pop_back();
            if (model->enabled && model->address == device.address) {
                listeners.push_back(model);
            }
            std::ranges::for_each(model->ports, [&](auto& port) { rest.push_back(port.get()); });
        }
        if (listeners.size() != 1 || listeners[0]->speed != Speed::high) {
            throw std::logic_error("nobody, or several, would answer");
        }
        const Octets reply = answer(*listeners[0], request, data);
        const size_t size = std::min(reply.size(), data.size());
        put(data, view(reply).first(size));
        return size;
    }

    Model root;

  private:
    static Octets answer(Model& model, ControlRequest request, Bytes data) {
        const auto low = static_cast<uint8_t>(model.product);
        const auto high = static_cast<uint8_t>(model.product >> 8);
        const uint8_t kind = model.ports.empty() ? 0xff : 9;
        EXPECT_TRUE(model.configured || (request.type & 0x60) == 0);
        switch (request.type << 8 | request.code) {
        case 0x8006:
            return request.value == 0x100
                       ? Octets{18, 1, 0, 2, kind, 0, 1, 64, 0x24, 4, low, high, 0, 2, 0, 0, 0, 1}
                       : chip_configuration;
        case 0xa006:
            return {9, 0x29, static_cast<uint8_t>(model.ports.size()), 0, 0, 50, 1, 0, 0xff};
        case 0x0005:
            model.address = request.value;
            return {};
        case 0x0009:
            model.configured = request.value == 1;
            return {};
        case 0x40a0:
            model.write(request.index, *load<uint32_t>(data));
            return {};
        case 0xc0a1: {
            Octets reply(4);
            put(std::as_writable_bytes(std::span(reply)), bytes_of(model.registers[request.index]));
            return reply;
        }
        default:
            return answer_for_port(*model.ports.at(request.index - 1), request);
        }
    }

    static Octets answer_for_port(Model& port, ControlRequest request) {
        if (request.type == 0x23) {
            (request.value == 8 ? port.powered : port.enabled) = request.code == 3;
            return {};
        }
        port.polls_until_connected -= port.polls_until_connected > 0 ? 1 : 0;
        const bool connected = port.powered && port.polls_until_connected == 0;
        return {static_cast<uint8_t>((connected ? 1 : 0) | (port.enabled ? 2 : 0)),
                static_cast<uint8_t>(port.speed == Speed::high ? 5 : 3), 0, 0};
    }
};

constexpr Mac mac{0xb8, 0x27, 0xeb, 1, 2, 3};
const Model keyboard{0x1111, Speed::low};
const Model disk{0x2222};

Model hub(std::initializer_list<Model> devices) {
    Model model{0x9514};
    for (const Model& device : devices) {
        model.ports.push_back(std::make_shared<Model>(device));
    }
    return model;
}

Model model_b() {
    return hub({{0xec00}, keyboard});
}

/// Its chip is behind a second hub, and connects late.
Model model_b_plus() {
    return hub({hub({{0x7800, Speed::high, {}, 5}, keyboard}), disk});
}

std::vector<std::string> frames_in(const Adapter& adapter, const Octets& octets) {
    std::vector<std::string> frames;
    Bytes transfer = view(octets);
    for (Bytes frame; !(frame = adapter.unwrap(transfer)).empty();) {
        frames.emplace_back(as_text(frame));
    }
    EXPECT_TRUE(transfer.empty());
    return frames;
}

Octets header_for(const Adapter& adapter, size_t size) {
    Octets header(adapter.header_size());
    adapter.write_header(std::as_writable_bytes(std::span(header)), size);
    return header;
}

TEST(Lan9514, StartsAsTheKnownDriversLeaveItAndFollowsTheDuplex) {
    Tree tree(model_b());
    const auto adapter = find_adapter(tree, mac);
    Model& chip = *tree.root.ports[0];
    const std::map<uint16_t, uint32_t> expected{
        {0x010, 4},      {0x014, 0x1022}, {0x024, 0x01110000}, {0x02c, 0x00f830a1}, {0x038, 37},
        {0x06c, 0x2000}, {0x100, 0xc},    {0x104, 0x0302},     {0x108, 0x01eb27b8}};
    for (const auto& [index, value] : expected) {
        EXPECT_EQ(chip.registers[index], value) << std::hex << index;
    }
    EXPECT_EQ(chip.phy[4], 0x1e1);
    EXPECT_EQ(chip.phy[0], 0x1200);
    EXPECT_EQ(adapter->attachment().in.address, 0x81);
    EXPECT_EQ(adapter->attachment().out.packet_size, 512);

    EXPECT_FALSE(adapter->check_link().is_up);
    chip.phy[1] |= 4;
    chip.phy[5] = 0x1e1; // The partner has all four modes.
    EXPECT_EQ(adapter->check_link(), (LinkState{true, 100}));
    EXPECT_EQ(chip.registers[0x100], 0x10000c);
    chip.phy[5] = 0x021;
    EXPECT_EQ(adapter->check_link(), (LinkState{true, 10}));
    EXPECT_EQ(chip.registers[0x100], 0x80000c);
}

TEST(Lan9514, WrapsAndUnwrapsFrames) {
    Tree tree(model_b());
    const auto adapter = find_adapter(tree, mac);
    EXPECT_EQ(header_for(*adapter, 1514), (Octets{0xea, 0x35, 0, 0, 0xea, 5, 0, 0}));
    const Octets transfer{0, 0x20, 7, 0, 'o', 'n', 'e', 1,   2, 3, 4, 0, // and a byte of padding
                          2, 0x80, 8, 0, 'b', 'a', 'd', '!', 1, 2, 3, 4, // with a wrong checksum
                          0, 0,    6, 0, 'n', 'o', 1,   2,   3, 4};
    EXPECT_EQ(frames_in(*adapter, transfer), (std::vector<std::string>{"one", "no"}));
    EXPECT_TRUE(frames_in(*adapter, {0, 0, 9, 0, 'c', 'u', 't'}).empty());
}

TEST(Lan7800, IsFoundBehindTwoHubsAndStartsAsTheKnownDriversLeaveIt) {
    Tree tree(model_b_plus());
    const auto adapter = find_adapter(tree, mac);
    Model& chip = *tree.root.ports[0]->ports[0];
    const std::map<uint16_t, uint32_t> expected{
        {0x010, 0x300010}, {0x080, 0x60},       {0x090, 24},         {0x094, 0x800},
        {0x0b0, 0x402},    {0x0c0, 0x80000000}, {0x0c4, 0x80000000}, {0x0c8, 23},
        {0x0cc, 23},       {0x100, 0x1800},     {0x104, 0x05ee0001}, {0x108, 1},
        {0x118, 0x0302},   {0x11c, 0x01eb27b8}, {0x400, 0x80000302}, {0x404, 0x01eb27b8}};
    for (const auto& [index, value] : expected) {
        EXPECT_EQ(chip.registers[index], value) << std::hex << index;
    }
    EXPECT_LT(std::ranges::find(chip.written, 0x404), std::ranges::find(chip.written, 0x400))
        << "a filter becomes valid only once it is whole";
    EXPECT_FALSE(adapter->check_link().is_up);
    chip.phy[1] |= 0x104;
    chip.phy[5] = 0x5e1; // The partner takes pause frames.
    chip.phy[9] = 0x200;
    chip.phy[10] = 0xc00;
    EXPECT_EQ(adapter->check_link(), (LinkState{true, 1000}));
    EXPECT_EQ(chip.registers[0x0d0], 0x211);
    EXPECT_EQ(chip.registers[0x10c], 0x6000ffff);
    chip.phy[5] = 0x1e1;
    adapter->check_link();
    EXPECT_EQ(chip.registers[0x10c], 0);
}

TEST(Lan7800, WrapsAndUnwrapsFrames) {
    Tree tree(model_b_plus());
    const auto adapter = find_adapter(tree, mac);
    EXPECT_EQ(header_for(*adapter, 1514), (Octets{0xea, 5, 0x40, 0, 0, 0, 0, 0}));
    const Octets transfer{7, 0, 0, 0, 0,    0, 0, 0, 0, 0, 'o', 'n', 'e', 1,   2, 3, 4, 0,
                          0, 0, 6, 0, 0x40, 0, 0, 0, 0, 0, 0,   0,   'b', 'd', 1, 2, 3, 4,
                          6, 0, 0, 0, 0,    0, 0, 0, 0, 0, 'n', 'o', 1,   2,   3, 4};
    EXPECT_EQ(frames_in(*adapter, transfer), (std::vector<std::string>{"one", "no"}));
}

TEST(Usb, AnyTransferIsUsedUpWithinItsBounds) {
    std::mt19937 random(1);
    for (const Model& board : {model_b(), model_b_plus()}) {
        Tree tree(board);
        const auto adapter = find_adapter(tree, mac);
        for (int round = 0; round < 2000; round++) {
            Octets noise(random() % 200);
            std::ranges::generate(noise, [&] { return random() % 3 == 0 ? random() : 0; });
            EXPECT_LE(frames_in(*adapter, noise).size(), noise.size() / 8);
        }
    }
}

TEST(Usb, DevicesWithoutADriverAreNamed) {
    Tree tree(hub({keyboard, disk}));
    try {
        find_adapter(tree, mac);
        FAIL();
    } catch (const std::runtime_error& error) {
        EXPECT_STREQ(error.what(), "there is no driver for the USB devices 0x424:0x2222");
    }
}

TEST(Usb, ACutConfigurationGivesWhatIsWhole) {
    for (size_t size = 0; size <= chip_configuration.size(); size++) {
        const auto parsed = parse_configuration(view(chip_configuration).first(size));
        EXPECT_EQ(parsed && parsed->data_interface(), size >= 32) << size;
    }
}

} // namespace
} // namespace barempi::nic::usb
