// What mpirun --check finds in point-to-point calls: types that do not match, buffers that overlap
// while they are in use, and what is left at MPI_Finalize. A finding ends the job, whatever the
// error handler, since it may belong to an earlier call.
#pragma once

#include "libmpi/api/arguments.h"
#include "libmpi/datatype/signature.h"

#include <deque>
#include <map>

namespace barempi::mpi::api {

class MessageChecker final : MatchChecker {
  public:
    explicit MessageChecker(Instance& instance);

    /// These two come before the message is started.
    void check_send(Peer& to, const Envelope& envelope, const Buffer& data);
    void check_receive(const Request& receive, const Buffer& buffer);
    /// The buffer is in use until the program has completed that request.
    void note_use(MPI_Request request, const Buffer& buffer, bool is_receive);
    void check_finalize();

  private:
    struct Use {
        uint64_t end;
        MPI_Request request;
        bool is_receive;
    };

    /// Messages that have the sender, the context and the tag in common match in order.
    using Lane = std::tuple<ProcessId, ContextId, int32_t>;

    void take_signature(const Peer& from, const Control& control) noexcept override;
    void check_match(const Peer& from, const Request& receive) noexcept override;
    bool is_over(const Use& use) const;
    std::map<uint64_t, Use>::iterator first_use_from(uint64_t address);
    void refuse_use(const Buffer& buffer, bool is_receive);

    Instance& instance_;
    std::map<Lane, std::deque<Control>> announced_;
    std::unordered_map<const Request*, DatatypePointer> receive_types_;
    std::map<uint64_t, Use> uses_; // By their start. They do not overlap.
    size_t next_sweep_ = 0;
};

/// Null without --check. It is set before any call that reads it.
extern MessageChecker* checker;

Signature signature_of(const Buffer& buffer);
[[noreturn]] [[gnu::format(printf, 1, 2)]] void report_finding(const char* format, ...);

} // namespace barempi::mpi::api
