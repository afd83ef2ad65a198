#include "host/barempi/survey.h"

namespace barempi::host {

UdpAddress own_address_for(const std::vector<NodeTarget>& targets) {
    const bool all_here =
        std::ranges::all_of(targets, &UdpAddress::is_loopback, &NodeTarget::address);
    return {all_here ? posix::loopback : 0, 0};
}

Survey::Survey(const std::vector<NodeTarget>& targets, Depth depth)
    : depth_(depth), socket_(own_address_for(targets)) {
    for (const NodeTarget& target : targets) {
        answers_.push_back({NodeLink(target, posix::now())});
    }
}

Nanoseconds Survey::step() {
    const Nanoseconds now = posix::now();
    while (const auto datagram = socket_.receive()) {
        const auto header = load<wire::PacketHeader>(datagram->payload);
        for (Answer& answer : answers_) {
            if (header && header->id == answer.node.id()) {
                answer.node.receive(datagram->payload, now);
            }
        }
    }
    Nanoseconds deadline = never;
    for (Answer& answer : answers_) {
        if (answer.is_final) {
            continue;
        }
        read_messages(answer);
        deadline = std::min(deadline, answer.node.transmit(socket_, now));
        auto trouble = answer.node.trouble(now);
        if (const wire::Link* link = answer.node.link();
            link && std::max(link->silence(now), link->stall(now)) > 3 * second) {
            trouble = "has fallen silent";
        }
        answer.trouble = trouble.value_or("");
        answer.is_final |= trouble.has_value();
    }
    return deadline;
}

std::vector<Survey::Answer> Survey::take(const std::vector<NodeTarget>& targets, Depth depth) {
    if (targets.empty()) {
        return {};
    }
    Survey survey(targets, depth);
    for (Nanoseconds deadline = survey.step(); !survey.is_done(); deadline = survey.step()) {
        pollfd network{survey.descriptor(), POLLIN, 0};
        posix::wait_for({&network, 1}, deadline);
    }
    return std::move(survey.answers_);
}

void Survey::read_messages(Answer& answer) {
    while (const auto message = answer.node.next_message()) {
        if (const auto* welcome = std::get_if<wire::Welcome>(&*message)) {
            answer.facts = *welcome;
            if (depth_ == Depth::log) {
                answer.node.tell(wire::ReadLog{});
            }
            answer.node.tell(wire::Terminate{});
        } else if (const auto* log = std::get_if<wire::Log>(&*message)) {
            answer.log = log->text;
        } else {
            answer.is_final = true;
            answer.node.link()->acknowledge_now();
        }
    }
}

} // namespace barempi::host
