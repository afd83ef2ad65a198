#include "host/mpirun/debug/halted_rank.h"

#include <climits>

namespace barempi::host {

using formats::debug::Mailbox;
using formats::debug::Order;

HaltedRank::HaltedRank(Probe probe, uint64_t mailbox)
    : probe_(std::move(probe)), address_(mailbox),
      mailbox_(probe_.read<Mailbox>(mailbox).value_or(Mailbox{})) {
    constexpr size_t most_threads = 1024;
    for (uint64_t at = mailbox_.first_thread; at != 0 && threads.size() < most_threads;) {
        const auto thread = probe_.read<formats::debug::Thread>(at);
        const auto vectors =
            thread ? probe_.read<HaltedThread::Vectors>(thread->vectors) : std::nullopt;
        if (!vectors) {
            break;
        }
        threads.push_back({*thread, std::exchange(at, thread->next), *vectors});
    }
    std::ranges::sort(threads, {}, &HaltedThread::id);
}

const HaltedThread* HaltedRank::culprit() const {
    const auto found =
        std::ranges::find(threads, HaltedThread::Reason::crash, &HaltedThread::reason);
    return found != threads.end() ? &*found : nullptr;
}

std::string HaltedRank::auxiliary_vector() const {
    const Range range = mailbox_.auxiliary_vector;
    return probe_.read(range.begin, std::min(range.size(), sys::page_size));
}

std::optional<std::string> HaltedRank::later_program() const {
    if (mailbox_.program == 0) {
        return std::nullopt;
    }
    return std::string(field_text(probe_.read(mailbox_.program, PATH_MAX)));
}

std::optional<Mailbox> HaltedRank::carry_out(const Order& order) const {
    if (!probe_.write(address_, bytes_of(order)) || !probe_.ask(wire::Debug::Kind::order).is_done) {
        return std::nullopt;
    }
    return order.kind == Order::Kind::resume ? mailbox_ : probe_.read<Mailbox>(address_);
}

std::optional<std::vector<Range>> HaltedRank::memory() const {
    std::vector<Range> all;
    for (uint64_t from = 1; from != 0;) {
        const auto answer = carry_out({Order::Kind::list_memory, {from, from}});
        if (!answer || answer->range_count > answer->ranges.size() ||
            (answer->rest != 0 && answer->rest <= from) ||
            answer->rest > sys::layout::process_size) {
            return std::nullopt;
        }
        for (const Range range : std::span(answer->ranges).first(answer->range_count)) {
            if (range.begin >= range.end || range.end > sys::layout::process_size) {
                return std::nullopt;
            }
            if (!all.empty() && all.back().end == range.begin) {
                all.back().end = range.end;
            } else {
                all.push_back(range);
            }
        }
        from = answer->rest;
    }
    return all;
}

bool HaltedRank::write(uint64_t address, Bytes data) const {
    if (probe_.write(address, data)) {
        return true;
    }
    for (Order order{Order::Kind::patch}; !data.empty(); address = order.range.end) {
        const size_t size =
            std::min({data.size(), order.data.size(), sys::page_size - address % sys::page_size});
        const Bytes piece = std::exchange(data, data.subspan(size)).first(size);
        order.range = {address, address + size};
        put(order.data, piece);
        if (probe_.write(address, piece)) {
            continue;
        }
        if (const auto answer = carry_out(order); !answer || answer->has_failed != 0) {
            return false;
        }
    }
    return true;
}

/// The link to the next thread is not written, since that one is the rank's own business.
void HaltedRank::resume() const {
    constexpr size_t link_size = sizeof(HaltedThread::next);
    for (const HaltedThread& thread : threads) {
        probe_.write(
            thread.address + link_size,
            bytes_of(static_cast<const formats::debug::Thread&>(thread)).subspan(link_size));
        probe_.write(thread.vectors, thread.vector_registers);
    }
    carry_out({Order::Kind::resume});
}

} // namespace barempi::host
