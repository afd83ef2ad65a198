#include "host/common/node_link.h"

#include <cassert>
#include <fmt/core.h>

namespace barempi::host {

NodeLink::NodeLink(NodeTarget target, Nanoseconds now)
    : target_(std::move(target)),
      initiator_(target_.key, target_.address,
                 target_.is_booting ? 4 * millisecond : 50 * millisecond),
      patience_(target_.is_booting ? 60 * second : 4 * second), started_(now) {}

Nanoseconds NodeLink::transmit(DatagramSender& network, Nanoseconds now) {
    return initiator_.transmit(network, now);
}

void NodeLink::tell(const wire::ToNode& message) {
    assert(link());
    link()->send(formats::encode(message));
}

std::optional<wire::ToHost> NodeLink::next_message() {
    const auto bytes = link() ? link()->next_message() : std::nullopt;
    if (!bytes) {
        return std::nullopt;
    }
    auto message = formats::decode<wire::ToHost>(*bytes);
    garbled_ |= !message;
    return message;
}

std::optional<std::string> NodeLink::trouble(Nanoseconds now) {
    using Trouble = wire::Initiator::Trouble;
    switch (initiator_.trouble()) {
    case Trouble::wrong_key:
        return "has another key; name the file of its key with --key";
    case Trouble::other_version:
        return fmt::format("speaks version {} of the protocol, and this release version {}; "
                           "give it this release with barempi update",
                           initiator_.node_version(), wire::protocol_version);
    case Trouble::restarted:
        return "has rebooted, or restarted its proxy; barempi log may say why";
    case Trouble::session_dropped:
        return "has given this job up: it heard nothing of it for too long, or was taken over";
    case Trouble::none:
        break;
    }
    if (garbled_ || (link() && link()->broken())) {
        return "has sent a message that makes no sense; give it this release with barempi update";
    }
    if (link() || now - started_ < patience_) {
        return std::nullopt;
    }
    if (target_.is_booting && target_.address.is_loopback()) {
        return fmt::format("has not come up in {} s; barempi up shows the console of such a node",
                           patience_ / second);
    }
    return fmt::format("does not answer on UDP {}; check that it is up, and its address and port",
                       to_string(target_.address));
}

} // namespace barempi::host
