// Active messages, which carry one-sided operations. They are not matched: each goes to the
// receiver's handler as it arrives, in the order in which they were sent.
#pragma once

#include "libmpi/base/profiler.h"
#include "libmpi/pt2pt/packet_writer.h"

namespace barempi::mpi {

class ActiveMessages {
  public:
    class Handler {
      public:
        /// Returns false, having done nothing, if it lacks memory. It then gets the message again.
        virtual bool take(Peer& from, Bytes payload) noexcept = 0;

      protected:
        ~Handler() = default;
    };

    ActiveMessages(PacketWriter& writer, EmergencyPool& pool, Profiler& profiler)
        : writer_(writer), pool_(pool), profiler_(profiler) {}

    size_t largest(const Peer& to) const { return writer_.largest_payload(to); }
    /// Returns whether there is the memory to queue the next message, which has that size.
    [[nodiscard]] bool prepare(const Peer& to, size_t size) noexcept;
    /// Never waits: it queues a copy of a message that finds no room.
    void send(Peer& to, std::initializer_list<Bytes> parts) noexcept;
    /// For a message that the peer's proxy is to take. Returns false if there is no room now.
    [[nodiscard]] bool try_send_to_proxy_of(const Peer& to, std::initializer_list<Bytes> parts);
    /// Returns whether any queued message has found room.
    bool send_queued(Peer& to);

    Handler* handler = nullptr;

  private:
    bool try_write(Peer& to, std::initializer_list<Bytes> parts);

    PacketWriter& writer_;
    EmergencyPool& pool_;
    Profiler& profiler_;
    std::pmr::vector<std::byte> prepared_{std::pmr::new_delete_resource()};
};

} // namespace barempi::mpi
