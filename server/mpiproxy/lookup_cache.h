// What mpirun has said about paths in the host's software, for as long as the job lasts. The ranks
// of a program all look for the same files, so only the first on a node has to ask.
#pragma once

#include "server/mpiproxy/local_ranks.h"

namespace barempi::proxy {

class LookupCache {
  public:
    LookupCache(wire::Session& session, LocalRanks& ranks) : session_(session), ranks_(ranks) {}

    /// Returns false if the caller has to send the request to mpirun.
    bool take(const wire::HostCall& call);
    /// Takes note of every reply, and answers the ranks that have asked the same meanwhile.
    void take(const wire::HostReply& reply);

  private:
    struct Entry {
        std::optional<std::vector<std::byte>> reply;
        std::vector<Caller> waiting;
    };
    using Entries = std::map<std::string, Entry, std::less<>>; // By the bytes of the request.

    wire::Session& session_;
    LocalRanks& ranks_;
    Entries entries_;
    std::map<Caller, Entries::iterator> asked_;
    size_t size_ = 0;
};

} // namespace barempi::proxy
