// Reads ahead for a rank that goes through a file in small steps, as the C library's streams do.
//
// The file's position is on the host, and counts only what the rank has asked for there. So before
// any other request about the file, this moves it past what has been answered here.
#pragma once

#include "server/mpiproxy/local_ranks.h"

namespace barempi::proxy {

class ReadAhead {
  public:
    ReadAhead(Node& node, wire::Session& session, LocalRanks& ranks)
        : node_(node), session_(session), ranks_(ranks) {}

    /// Returns false if the caller has to send the request to mpirun.
    bool take(const wire::HostCall& call, Nanoseconds now);
    /// Returns the part of a reply that is for the rank, if any is.
    std::optional<Bytes> take(const wire::HostReply& reply);

  private:
    using File = std::pair<uint32_t, int32_t>; // A process, and a file of it.

    struct Stream {
        std::vector<std::byte> bytes;
        size_t taken = 0; ///< Of those. It stays if they are dropped.
        size_t more = 0;  ///< How far it has read ahead the last time.
        Nanoseconds lease_end = 0;
        std::optional<uint32_t> caller; ///< It awaits the next bytes.
    };

    bool answer(const wire::HostCall& call, Stream& stream, size_t size);
    void settle(File file, Stream& stream);
    void drop_bytes(Stream& stream);
    size_t room(Nanoseconds now);

    Node& node_;
    wire::Session& session_;
    LocalRanks& ranks_;
    std::map<File, Stream> streams_;
    std::map<Caller, std::pair<File, size_t>> asked_; // With how much more.
    size_t held_ = 0;                                 // Or asked for.
    Nanoseconds next_sweep_ = 0;
};

} // namespace barempi::proxy
