#include "libnic/usb/microchip.h"

namespace barempi::nic::usb {
namespace {

constexpr uint8_t write_register = 0xa0;
constexpr uint8_t read_register = 0xa1;

constexpr uint32_t phy_busy = 1;
constexpr uint32_t phy_write = 2;

constexpr uint32_t phy_command(unsigned index) {
    constexpr uint32_t internal_phy = 1;
    return internal_phy << 11 | index << 6 | phy_busy;
}

} // namespace

uint32_t Microchip::read(uint16_t address) {
    uint32_t value = 0;
    host_.control(attachment().device,
                  {ControlRequest::to_host | ControlRequest::of_vendor, read_register, 0, address},
                  mutable_bytes_of(value));
    return value;
}

void Microchip::write(uint16_t address, uint32_t value) {
    host_.control(attachment().device, {ControlRequest::of_vendor, write_register, 0, address},
                  mutable_bytes_of(value));
}

void Microchip::await(uint16_t address, uint32_t mask, uint32_t wanted) {
    for (int tries = 0; (read(address) & mask) != wanted; tries++) {
        if (tries == 1000) {
            throw TransferError("the Ethernet chip stays busy");
        }
        host_.pause(millisecond);
    }
}

void Microchip::write_mac(uint16_t high, uint32_t flags) {
    const Bytes mac = bytes_of(attachment().mac);
    write(high + 4, *load<uint32_t>(mac));
    write(high, *load<uint16_t>(mac, 4) | flags);
}

uint16_t Microchip::read_phy(unsigned index) {
    write(phy_access_, phy_command(index));
    await(phy_access_, phy_busy);
    return static_cast<uint16_t>(read(phy_access_ + 4));
}

void Microchip::write_phy(unsigned index, uint16_t value) {
    write(phy_access_ + 4, value);
    write(phy_access_, phy_command(index) | phy_write);
    await(phy_access_, phy_busy);
}

void Microchip::negotiate(uint16_t offer) {
    write_phy(phy::advertisement, offer);
    write_phy(phy::control, read_phy(phy::control) | phy::negotiate_anew);
}

phy::Negotiated Microchip::negotiated() {
    return phy::negotiated([&](unsigned index) { return read_phy(index); });
}

Bytes Microchip::cut_frame(Bytes& transfer, size_t header_size, size_t size) {
    constexpr size_t checksum_size = 4;
    if (size <= checksum_size || !fits(header_size, size, transfer.size())) {
        return transfer = {};
    }
    const Bytes frame = transfer.subspan(header_size, size - checksum_size);
    transfer = transfer.subspan(std::min(align_up(header_size + size, 4), transfer.size()));
    return frame;
}

} // namespace barempi::nic::usb
