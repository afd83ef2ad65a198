// Takes a job from the first hello to its verdict, on all of its nodes, and passes the ranks'
// requests to the services. Like the proxy it does no I/O of its own, so the simulator runs it too.
// Its user loops:
//
//   receive(...) each datagram;  deadline = step(now);  until is_done().
#pragma once

#include "host/mpirun/diagnose/failure_log.h"
#include "host/mpirun/diagnose/inspector.h"
#include "host/mpirun/host_services.h"
#include "host/mpirun/launch/node_claims.h"
#include "host/mpirun/profile/collector.h"
#include "host/mpirun/services/finalize_barrier.h"
#include "host/mpirun/services/grace.h"
#include "host/mpirun/services/shared_counters.h"
#include "host/mpirun/services/spawn_service.h"

#include <set>
#include <unordered_map>

namespace barempi::host {

class Coordinator {
  public:
    Coordinator(JobSpec job, DatagramSender& network, HostServices& host, Nanoseconds now);
    Coordinator(const Coordinator&) = delete;
    Coordinator& operator=(const Coordinator&) = delete;

    void receive(Bytes datagram, Nanoseconds now);
    /// Returns when to call again at the latest.
    Nanoseconds step(Nanoseconds now);

    bool wants_input() const { return input_for_.has_value() && stage_ == Stage::running; }
    /// Sends at most wire::Send::largest bytes of standard input. No bytes mean its end.
    void give_input(Bytes data);

    void reply(const wire::HostReply& message);
    /// Sends a node the LZ4 frame of the cached file that it has asked for. Null means that there
    /// is none.
    void send_file(size_t index, std::shared_ptr<const std::vector<std::byte>> frame);

    /// Ends the job. The first verdict stands.
    void fail(Verdict verdict, Nanoseconds now);
    /// Ends the job for a user who is waiting, and so gives a silent node only a moment to confirm.
    void interrupt(Verdict verdict, Nanoseconds now);
    /// Passes SIGINT or SIGTERM to the ranks that catch it, and ends the job when those have ended,
    /// or after its grace. Returns false, and does nothing, if there is no such time to give.
    bool begin_grace(wire::Signal signal, Verdict verdict, Nanoseconds now);
    bool is_in_grace() const { return grace_ && stage_ == Stage::running; }
    /// Passes SIGUSR1 or SIGUSR2 to all ranks.
    void forward_signal(const wire::Signal& signal);
    /// Ends the job once the nodes have said where the ranks are, and adds that to the verdict.
    void fail_and_show(Verdict verdict, Nanoseconds now);
    /// Says where the ranks are, under a heading, and lets the job go on.
    void show_ranks(const std::string& heading, Nanoseconds now);
    /// Ends the job for a node that is known to be gone.
    void lose_node(size_t index, const std::string& why, Nanoseconds now);

    /// What the nodes have sent for the debugger and the profiler, which take it from here.
    struct ToolNews {
        std::optional<wire::DebugAnswer> answer;
        std::vector<wire::Halted> halts;
        std::vector<wire::RankEnded> endings;
        std::vector<wire::Sample> samples;
    };

    ToolNews news;
    /// While it is set, the ranks that poll are not taken to be stuck.
    bool has_halted_rank = false;
    /// Null until the job has its nodes.
    const ExecPlan* plan() const { return plan_ ? &*plan_ : nullptr; }
    const wire::Welcome& facts_of(uint32_t process) const {
        return facts_[plan_->processes()[process].node];
    }
    bool can_debug(uint32_t process) const;
    void debug(const wire::Debug& request);
    /// With JobSpec::holds_end: the job has its verdict, and its ranks are still on their nodes.
    bool is_held() const { return stage_ == Stage::held; }
    bool is_deadlocked() const { return is_deadlocked_; }
    void release(Nanoseconds now);

    bool is_done() const { return stage_ == Stage::done; }
    Verdict verdict() const { return failures_.verdict(); }
    /// Hands over what the ranks recorded for the profiler. Call it once the job is done.
    Recordings take_recordings();

  private:
    enum class Stage { greeting, loading, running, held, closing, done };
    /// A node that is only `welcomed` has no rank yet. It stays free for others until a spawn needs
    /// it.
    enum class State { greeting, welcomed, loading, ready, running, leaving, gone };

    struct Member {
        NodeLink node;
        State state = State::greeting;
        Bytes upload{};           ///< The part of a program that the node has yet to be sent.
        uint64_t output_owed = 0; ///< How much output it has sent since it last got credit.
        std::shared_ptr<const std::vector<std::byte>> file{}; ///< The frame that it is being sent.
        size_t file_sent = 0;
        uint64_t files_fetched = 0, bytes_fetched = 0;
        bool said_silent = false;
        bool has_parted = false;
        bool has_ranks = false; ///< It has started at least one rank.
    };

    void take(size_t index, const wire::Welcome& message, Nanoseconds now);
    void take(size_t index, const wire::Need& message, Nanoseconds now);
    void take(size_t index, const wire::Ready& message, Nanoseconds now);
    void take(size_t index, const wire::InputWanted& message, Nanoseconds now);
    void take(size_t index, const wire::Output& message, Nanoseconds now);
    void take(size_t index, const wire::RankEnded& message, Nanoseconds now);
    void take(size_t index, const wire::Failed& message, Nanoseconds now);
    void take(size_t index, const wire::Terminated& message, Nanoseconds now);
    void take(size_t index, const wire::HostCall& message, Nanoseconds now);
    void take(size_t index, const wire::Quiescence& message, Nanoseconds now);
    void take(size_t index, const wire::RankView& message, Nanoseconds now);
    void take(size_t index, const wire::Inspected& message, Nanoseconds now);
    void take(size_t index, const wire::Log& message, Nanoseconds now);
    void take(size_t index, const wire::NeedFile& message, Nanoseconds now);
    void take(size_t index, const wire::Grant& message, Nanoseconds now);
    void take(size_t index, const wire::Signalled& message, Nanoseconds now);
    void take(size_t index, const wire::DebugAnswer& message, Nanoseconds now);
    void take(size_t index, const wire::Halted& message, Nanoseconds now);
    void take(size_t index, const wire::Samples& message, Nanoseconds now);
    bool is_on(size_t index, uint32_t process, Nanoseconds now);

    void serve(Requester requester, const formats::launcher::Call& request, Nanoseconds now);
    void answer(Requester requester, const formats::launcher::Outcome& outcome);
    void answer(const Replies& replies);
    void advance_spawns();
    void refuse_spawn(size_t index, const std::string& why);

    Nanoseconds advance_inspector(Nanoseconds now);
    void show_wait_report();
    void show(const Words& lines);
    std::vector<size_t> tell_nodes_with_ranks(const wire::ToNode& message);
    WaitReporter::Unwind unwinder() { return std::bind_front(&HostServices::unwind, &host_); }

    void relay(Bytes datagram);
    void check_link(size_t index, Nanoseconds now);
    void feed(Member& member);
    void advance(Nanoseconds now);
    void launch_if_granted(Nanoseconds now);
    void send_execs();
    void start_loaded(bool abandon);
    void close(Nanoseconds now);
    void dismiss(Member& member);
    bool any_is(State state) const;
    const std::string& name_of(size_t index) const { return job_.nodes[index].target.name; }

    JobSpec job_;
    DatagramSender& network_;
    HostServices& host_;
    std::vector<Member> members_;
    std::vector<wire::Welcome> facts_;
    std::unordered_map<uint64_t, size_t> by_session_;
    std::optional<NodeClaims> claims_;
    std::optional<ExecPlan> plan_;
    Stage stage_ = Stage::greeting;
    Nanoseconds stage_deadline_ = never;
    Nanoseconds last_step_;
    std::optional<size_t> input_for_; // The node that has asked for standard input.
    FailureLog failures_;
    std::optional<Grace> grace_;
    std::set<std::string> lacking_calls_; // What ranks that did not fail have asked for in vain.
    Inspector inspector_;
    NameService names_;
    SpawnService spawns_;
    SharedCounters counters_;
    FinalizeBarrier finalize_barrier_;
    RecordingCollector recordings_;
    uint64_t upload_total_ = 0;
    uint64_t upload_sent_ = 0;
    // The pairs of nodes, as sender and receiver, whose packets have been relayed.
    std::set<std::pair<uint16_t, uint16_t>> relayed_;
    bool said_relaying_ = false;
    bool is_deadlocked_ = false;
    bool is_hurried_ = false;
};

} // namespace barempi::host
