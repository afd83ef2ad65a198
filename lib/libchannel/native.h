// With --native, what `--slave ADDRESS RANK COUNT` says on a node travels in one variable, and the
// shared memory as inherited descriptors.
#pragma once

#include "libchannel/block.h"

#include <cstdio>
#include <string>

namespace barempi::channel {

struct NativeSlave {
    static constexpr const char* variable = "BAREMPI_SLAVE";
    /// Every slot's Outbox, one after another. Linux gives memory only to the parts in use.
    static constexpr size_t outboxes_size = max_slots * Outbox::full_size();

    int block = -1;
    int doorbells = -1;
    int outboxes = -1;
    int proxy_event = -1; ///< An eventfd, which wakes the proxy.
    int proxy_process = 0;
    unsigned rank = 0;
    unsigned count = 0;

    std::string to_text() const {
        std::string text;
        for (int number : {block, doorbells, outboxes, proxy_event, proxy_process}) {
            text += std::to_string(number) + ' ';
        }
        return text + std::to_string(rank) + ' ' + std::to_string(count);
    }

    static std::optional<NativeSlave> from_text(const char* text) {
        NativeSlave slave;
        for (int* number : {&slave.block, &slave.doorbells, &slave.outboxes, &slave.proxy_event,
                            &slave.proxy_process}) {
            *number = static_cast<int>(next_number(text));
        }
        slave.rank = next_number(text);
        slave.count = next_number(text);
        return slave.rank < slave.count ? std::optional(slave) : std::nullopt;
    }

  private:
    static unsigned next_number(const char*& text) {
        char* end = nullptr;
        const auto number = static_cast<unsigned>(std::strtoul(text, &end, 10));
        text = end;
        return number;
    }
};

} // namespace barempi::channel
