// The long messages of a scripted rank, which the proxies move from buffer to buffer. A buffer
// exists only until its `done`, so a proxy that touches one later ends the job.
#pragma once

#include "libchannel/block.h"

#include <deque>
#include <map>
#include <string>

namespace barempi::simulator {

class ScriptedTransfers {
  public:
    /// With `largest` 0 there are none.
    ScriptedTransfers(unsigned rank, size_t largest) : rank_(rank), largest_(largest) {}

    void plan_sends(unsigned to);
    /// It tells the proxy of some receives before their offers come.
    void plan_receives(unsigned from);

    /// Writes the next record that is due. Returns whether it has.
    bool send(channel::Producer& to_proxy);
    /// Returns false for a record that is none of its business.
    bool take(channel::Routing routing, Bytes payload);
    bool has_records() const { return !records_.empty(); }
    bool is_done() const { return buffers_.empty() && records_.empty(); }

    /// Empty unless those addresses lie in a buffer that is in use.
    MutableBytes memory_at(uint64_t address, size_t size);

  private:
    static constexpr unsigned per_pair = 2;

    struct Buffer {
        std::string bytes;
        std::string expected{}; ///< For a receive. It may be the start of the message.
    };

    std::string message(unsigned from, unsigned to, unsigned number) const;
    static uint64_t address_for(unsigned other, unsigned number, bool is_receive);
    void queue(unsigned other, channel::Routing::Kind kind, Bytes head, Bytes tail = {});

    unsigned rank_;
    size_t largest_;
    std::map<uint64_t, Buffer> buffers_; // By address, which is also the token.
    std::deque<std::string> records_;
};

} // namespace barempi::simulator
