#include "server/mpiproxy/node/card.h"

#include "libsys/kernel.h"

#include <string>

namespace barempi::proxy {

Card::Card(nic::DeviceAccess& access, Log log) : log_(log) {
    auto cards = nic::open_cards(access);
    const auto has_link = [](const auto& card) { return card->check_link().is_up; };
    auto chosen = cards.begin();
    for (unsigned round = 0;
         cards.size() > 1 && (chosen = std::ranges::find_if(cards, has_link)) == cards.end();
         round++) {
        if (round == 0) {
            log("waits for a link on one of its " + std::to_string(cards.size()) +
                " network cards\n");
        }
        sys::kernel::wait_any({}, sys::kernel::now() + 100 * millisecond);
    }
    nic_ = std::move(*chosen);
    for (const auto& other : cards) {
        if (other) {
            other->stop();
        }
    }
}

/// A card is polled until it has interrupted once. Some have only a pin, and on a PC it would take
/// an interpreter for ACPI's bytecode to learn where that leads.
Nanoseconds Card::poll(Nanoseconds now) {
    if (now >= next_check_) {
        const nic::LinkState link = nic_->check_link();
        next_check_ = now + (link.is_up ? second : 100 * millisecond);
        if (std::exchange(link_, link) != link) {
            const std::string speed =
                link.megabits != 0 ? ", at " + std::to_string(link.megabits) + " Mbit/s" : "";
            log_("the " + std::string(nic_->model()) +
                 (link.is_up ? " has a link" + speed : " has no link") + "\n");
        }
    }
    if (sys::kernel::info().interrupts[nic::Nic::interrupt_line].load(std::memory_order_relaxed) !=
        0) {
        return next_check_;
    }
    return now + (now - last_traffic_ < 10 * millisecond ? 100 * microsecond : millisecond);
}

} // namespace barempi::proxy
