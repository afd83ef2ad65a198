// A job that mpirun started: launching its ranks, and then carrying their messages, output, input
// and calls to the host. Every function may throw JobFailure.
#pragma once

#include "server/mpiproxy/debug_server.h"
#include "server/mpiproxy/file_cache.h"
#include "server/mpiproxy/inspector.h"
#include "server/mpiproxy/launch.h"
#include "server/mpiproxy/lookup_cache.h"
#include "server/mpiproxy/read_ahead.h"
#include "server/mpiproxy/rma_server.h"
#include "server/mpiproxy/sampler.h"

namespace barempi::proxy {

class Job final : Peers::Receiver, RmaServer::Router {
  public:
    Job(Node& node, wire::Session& session, wire::Exec exec, Nanoseconds now);

    const wire::Owner& owner() const { return owner_; }
    wire::Session& session() const { return session_; }
    Nanoseconds link_timeout() const { return link_timeout_; }
    Nanoseconds last_peer_traffic() const { return peers_.last_traffic(); }
    channel::Doorbell& bell() const { return ranks_.bell(); }

    /// Begins to launch a world that the job has spawned.
    void extend(wire::Exec exec);
    void take(const wire::ImageData& message);
    void take(const wire::Start& message, Nanoseconds now);
    void take(const wire::Send& message);
    void take(const wire::Recv& message);
    void take(const wire::HostReply& message);
    void take(const wire::FileData& message) { files_.take(message); }
    void take(const wire::Check& message);
    void take(const wire::Inspect& message);
    void take(const wire::Signal& message);
    void take(const wire::Debug& message, Nanoseconds now);
    void receive_from_peer(Bytes datagram, Nanoseconds now);

    /// Does a bounded amount of work, and returns when to call again.
    Nanoseconds step(Nanoseconds now);
    /// Sends what the ranks have written, whether mpirun has asked for it or not.
    void flush_output(Nanoseconds now);

  private:
    template <typename Work> void work_on_launch(Work work);
    bool serve(Rank& rank, Nanoseconds now);
    bool drain_messages(Rank& rank, Nanoseconds now);
    bool has_room_for(formats::ProcessId process) const override;
    void route(RecordHeader header, Bytes payload, Nanoseconds now) override;
    bool forward(RecordHeader header, Bytes payload, Nanoseconds now);
    void take(uint16_t node, RecordHeader header, Bytes payload, Nanoseconds now) override;
    void take_bulk(uint16_t node, Bytes bytes, Nanoseconds now) override {
        transfers_.take_bulk(node, bytes, now);
    }
    void deliver(RecordHeader header, Bytes payload, Nanoseconds now);
    void tell_gone(formats::ProcessId process, formats::ProcessId watcher, Nanoseconds now);
    bool is_short_of_memory() const;
    bool is_full() const;
    bool drain_output(Rank& rank, Nanoseconds now);
    bool is_here(uint32_t process) const;
    bool is_host_busy() const;
    Rank::CallHost host_caller(Rank& rank, Nanoseconds now);
    void serve_process_call(Rank& rank, uint32_t caller, Bytes request);
    void serve_input(Rank& rank);

    Node& node_;
    wire::Session& session_;
    wire::Owner owner_;
    Nanoseconds link_timeout_;
    uint16_t self_;
    uint32_t input_rank_;
    Placement placement_;
    Peers peers_;
    LocalRanks ranks_;
    Transfers transfers_{node_, placement_, peers_, ranks_};
    RmaServer rma_{placement_, ranks_, transfers_, *this};
    Inspector inspector_{node_, ranks_};
    LookupCache lookups_{session_, ranks_};
    FileCache files_{node_, session_, ranks_};
    ReadAhead read_ahead_{node_, session_, ranks_};
    DebugServer debug_{node_, session_, ranks_};
    Sampler sampler_{session_, ranks_};
    bool is_sampled_;
    std::optional<Launch> launch_;

    int64_t output_credit_ = 0;
    bool more_to_do_ = false;
    bool has_reported_crash_ = false; // A crash has been reported in this step.
    std::vector<std::byte> input_;
    size_t input_read_ = 0;
    bool input_asked_ = false;
};

} // namespace barempi::proxy
