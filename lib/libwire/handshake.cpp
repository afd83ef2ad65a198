#include "libwire/handshake.h"

#include "libwire/sodium.h"

namespace barempi::wire {
namespace {

static_assert(std::has_unique_object_representations_v<Greeting>, "it travels as it is");

template <size_t Size> std::array<unsigned char, Size> keyed_hash(const Key& key, Bytes message) {
    std::array<unsigned char, Size> hash{};
    crypto_generichash(hash.data(), Size, raw(message), message.size(), key.bytes.data(),
                       key.bytes.size());
    return hash;
}

auto tag_of(const Greeting& greeting, const Key& key) {
    return keyed_hash<sizeof greeting.tag>(key, bytes_of(greeting).first(offsetof(Greeting, tag)));
}

bool is_authentic(const Greeting& greeting, const Key& key) {
    return crypto_verify_16(tag_of(greeting, key).data(), greeting.tag.data()) == 0;
}

void send_signed(Greeting greeting, PacketType type, const Key& key, UdpAddress to,
                 DatagramSender& network) {
    greeting.header.type = type;
    greeting.tag = tag_of(greeting, key);
    network.send(to, bytes_of(greeting));
}

enum class Direction : unsigned char { to_node, to_host };

/// BLAKE2b's output depends on its size, so these keys have nothing in common with any tag.
Key derive(const Key& key, const Greeting& greeting, Direction direction) {
    const struct {
        Nonce caller, node;
        Direction direction;
    } context{greeting.initiator_nonce, greeting.node_nonce, direction};
    return {keyed_hash<sizeof key.bytes>(key, bytes_of(context))};
}

std::optional<Greeting> read_greeting(Bytes datagram) {
    return datagram.size() == sizeof(Greeting) ? load<Greeting>(datagram) : std::nullopt;
}

Greeting first_hello() {
    return {.header = {.type = PacketType::hello, .id = random_value<uint64_t>()},
            .initiator_nonce = random_value<Nonce>()};
}

} // namespace

Responder::Responder(const Key& key)
    : key_(key), nonce_(random_value<Nonce>()), boot_id_(random_value<uint64_t>()) {}

std::optional<Session> Responder::answer(Bytes hello, const Session* open, UdpAddress from,
                                         DatagramSender& network, Nanoseconds now) {
    auto greeting = read_greeting(hello);
    if (!greeting) {
        return std::nullopt;
    }
    if (!is_authentic(*greeting, key_)) {
        network.send(
            from, bytes_of(PacketHeader{.type = PacketType::wrong_key, .id = greeting->header.id}));
        return std::nullopt;
    }
    greeting->boot_id = boot_id_;
    if (open) { // Our accept was lost or is late.
        greeting->node_nonce = open->node_nonce();
        send_signed(*greeting, PacketType::accept, key_, from, network);
        return std::nullopt;
    }
    if (greeting->node_nonce != nonce_) {
        greeting->node_nonce = nonce_;
        send_signed(*greeting, PacketType::challenge, key_, from, network);
        return std::nullopt;
    }
    send_signed(*greeting, PacketType::accept, key_, from, network);
    nonce_ = random_value<Nonce>();
    return Session(greeting->header.id,
                   {derive(key_, *greeting, Direction::to_host),
                    derive(key_, *greeting, Direction::to_node), greeting->node_nonce},
                   from, now);
}

void Responder::disown(uint64_t id, UdpAddress from, DatagramSender& network) const {
    send_signed({.header = {.type = PacketType::no_session, .id = id}, .boot_id = boot_id_},
                PacketType::no_session, key_, from, network);
}

Initiator::Initiator(const Key& key, UdpAddress node, Nanoseconds retry)
    : key_(key), node_(node), retry_(retry), hello_(first_hello()) {}

void Initiator::receive(Bytes datagram, Nanoseconds now) {
    const auto header = load<PacketHeader>(datagram);
    if (!header) {
        return;
    }
    if (header->type == PacketType::other_version && header->version != protocol_version) {
        node_version_ = header->version;
        take_complaint(Trouble::other_version, now);
    } else if (header->type == PacketType::wrong_key) {
        take_complaint(Trouble::wrong_key, now);
    } else if (header->type == PacketType::sealed) {
        if (session_) {
            session_->receive(datagram, now);
        }
    } else if (auto greeting = read_greeting(datagram); greeting && is_authentic(*greeting, key_)) {
        take_greeting(*greeting, now);
    }
}

/// A `wrong_key` or `other_version` packet is not authenticated, and a damaged hello can cause one.
/// So they are believed only when there are many, and they never end a session.
void Initiator::take_complaint(Trouble trouble, Nanoseconds now) {
    constexpr unsigned convincing = 12;
    if (!session_) {
        next_hello_ = now;
        trouble_ = ++complaints_ >= convincing ? trouble : trouble_;
    }
}

void Initiator::take_greeting(const Greeting& greeting, Nanoseconds now) {
    const PacketType type = greeting.header.type;
    if (session_) {
        if (type == PacketType::no_session) {
            trouble_ = greeting.boot_id == boot_id_ ? Trouble::session_dropped : Trouble::restarted;
        }
        return;
    }
    if ((type != PacketType::challenge && type != PacketType::accept) ||
        greeting.initiator_nonce != hello_.initiator_nonce) {
        return;
    }
    // The handshake stays with one boot of the node. If two boots had a session of our id, a late
    // accept from the first would leave us with keys that the second does not have, and neither
    // side would hear the other.
    boot_id_ = boot_id_.value_or(greeting.boot_id);
    complaints_ = 0;
    if (greeting.boot_id != boot_id_) {
        trouble_ = Trouble::restarted;
    } else if (type == PacketType::accept) {
        session_.emplace(id(),
                         SessionKeys{derive(key_, greeting, Direction::to_node),
                                     derive(key_, greeting, Direction::to_host),
                                     greeting.node_nonce},
                         node_, now);
    } else if (greeting.node_nonce != hello_.node_nonce) {
        hello_.node_nonce = greeting.node_nonce;
        next_hello_ = now;
    }
}

Nanoseconds Initiator::transmit(DatagramSender& network, Nanoseconds now) {
    if (session_) {
        return session_->transmit(network, now);
    }
    if (now >= next_hello_) {
        send_signed(hello_, PacketType::hello, key_, node_, network);
        next_hello_ = now + retry_;
    }
    return next_hello_;
}

Discovery::Discovery(const Key& key) : key_(key), hello_(first_hello()) {}

void Discovery::call(UdpAddress to, DatagramSender& network) const {
    send_signed(hello_, PacketType::hello, key_, to, network);
}

std::optional<Discovery::Reply> Discovery::judge(Bytes datagram) const {
    const auto header = load<PacketHeader>(datagram);
    if (!header || header->id != hello_.header.id) {
        return std::nullopt;
    }
    if (header->type == PacketType::wrong_key || header->type == PacketType::other_version) {
        return header->type == PacketType::wrong_key ? Reply::other_key : Reply::other_version;
    }
    const auto greeting = read_greeting(datagram);
    const bool proven = greeting && header->type == PacketType::challenge &&
                        greeting->initiator_nonce == hello_.initiator_nonce &&
                        is_authentic(*greeting, key_);
    return proven ? std::optional(Reply::ours) : std::nullopt;
}

} // namespace barempi::wire
