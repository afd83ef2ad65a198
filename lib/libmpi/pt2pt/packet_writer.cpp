#include "libmpi/pt2pt/packet_writer.h"

#include <cassert>

namespace barempi::mpi {

std::byte* PacketWriter::reserve(Peer& to, size_t size, channel::Routing::Kind kind) {
    assert(size <= transport.largest_packet(to));
    const size_t cost = transport.is_direct(to) ? 0 : window_cost(size);
    std::byte* packet = cost <= to.window_left ? transport.reserve(to, size, kind) : nullptr;
    to.window_left -= packet ? cost : 0;
    return packet;
}

bool PacketWriter::try_write(Peer& to, const PacketHeader& header,
                             std::initializer_list<Bytes> parts, channel::Routing::Kind kind) {
    const size_t size = sizeof header + total_size(parts);
    std::byte* next = reserve(to, size, kind);
    if (!next) {
        return false;
    }
    write_packet(next, header, {});
    sys::gather(next + sizeof header, parts);
    transport.commit(to, size);
    return true;
}

bool PacketWriter::try_write_data(const PacketHeader& header, Bytes prefix, Request& send,
                                  size_t size) {
    const size_t start = sizeof header + prefix.size();
    std::byte* packet = reserve(*send.peer, start + size, channel::Routing::Kind::packet);
    if (packet) {
        write_packet(packet, header, prefix);
        send.copy_out({packet + start, size}, send.moved);
        send.moved += size;
        transport.commit(*send.peer, start + size);
    }
    return packet != nullptr;
}

bool PacketWriter::try_write(Peer& to, const Control& control) {
    std::byte* packet = reserve(to, sizeof control, channel::Routing::Kind::packet);
    if (packet) {
        *reinterpret_cast<Control*>(packet) = control;
        transport.commit(to, sizeof control);
    }
    return packet != nullptr;
}

void PacketWriter::send_control(Peer& to, const Control& control) {
    if (!to.controls.empty() || !try_write(to, control)) {
        to.controls.push_back(control);
        backlog.block(to);
    }
}

void PacketWriter::send_read(Peer& from, const channel::Read& read) {
    if (!transport.command(from, channel::Routing::Kind::read, {bytes_of(read)})) {
        from.reads.push_back(read);
        backlog.block(from);
    }
}

void PacketWriter::watch(Peer& peer) {
    const ProcessInfo& self = transport.self();
    if (peer.watch > Peer::Watch::due || peer.process == self.id || self.is_classic) {
        return;
    }
    peer.watch = transport.command(peer, channel::Routing::Kind::watch, {}) ? Peer::Watch::asked
                                                                            : Peer::Watch::due;
    if (peer.watch == Peer::Watch::due) {
        backlog.block(peer);
    }
}

} // namespace barempi::mpi
