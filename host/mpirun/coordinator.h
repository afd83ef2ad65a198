// Takes a job from the first hello to its verdict, on all of its nodes. Like the proxy it does no
// I/O of its own, so the simulator runs it too. Its user loops:
//
//   receive(...) each datagram;  deadline = step(now);  until is_done().
#pragma once

#include "host/mpirun/exec_plan.h"
#include "host/mpirun/meetings.h"
#include "host/mpirun/recordings.h"
#include "host/mpirun/stall_watch.h"
#include "host/mpirun/verdict.h"
#include "host/mpirun/whereabouts.h"

#include <set>
#include <unordered_map>

namespace barempi::host {

/// The user and the host, as far as a job needs them.
class Surroundings {
  public:
    Surroundings() = default;
    Surroundings(const Surroundings&) = delete;
    Surroundings& operator=(const Surroundings&) = delete;
    virtual ~Surroundings() = default;

    virtual void show_output(const wire::Output& output) = 0;
    virtual void end_process(uint32_t process) = 0;
    /// While it is, ranks get no more credit for output.
    virtual bool is_backed_up() = 0;
    virtual void notice(const std::string& line) = 0;
    /// Of all the uploads so far.
    virtual void show_progress(uint64_t sent, uint64_t total) = 0;

    /// The answer goes to `Coordinator::reply`, later.
    virtual void serve_files(const wire::HostCall& call, const std::string& directory) = 0;
    /// For a spawn. Throws a Problem.
    virtual void find_program(Part& part) = 0;

    /// Empty if the program's file cannot tell.
    virtual Backtrace unwind(const Origin& origin, const core::ThreadView& thread) = 0;

    virtual Nanoseconds wall_time() = 0;
    /// The mpirun that held a node ran on this host, and is gone.
    virtual bool is_dead(const wire::Owner& owner) = 0;
};

class Coordinator {
  public:
    Coordinator(JobRequest job, DatagramSender& network, Surroundings& surroundings,
                Nanoseconds now);

    void receive(Bytes datagram, Nanoseconds now);
    /// Returns when to call again at the latest.
    Nanoseconds step(Nanoseconds now);

    bool wants_input() const { return input_for_.has_value() && stage_ == Stage::running; }
    /// At most wire::Send::largest bytes. Nothing is the end of the input.
    void give_input(Bytes data);

    void reply(const wire::HostReply& message);

    /// Ends the job. The first verdict stands.
    void fail(Verdict verdict, Nanoseconds now);
    /// The same for a user who is waiting: a silent node is not waited for.
    void interrupt(Verdict verdict, Nanoseconds now);
    /// The same once the nodes have said where the ranks are, which the verdict then tells.
    void fail_and_show(Verdict verdict, Nanoseconds now);
    /// Says where the ranks are, under a heading, and lets the job go on.
    void show_ranks(const std::string& heading, Nanoseconds now);
    /// Ends the job for a node that is known to be gone.
    void lose_node(size_t index, const std::string& why, Nanoseconds now);

    bool is_done() const { return stage_ == Stage::done; }
    Verdict verdict() const { return verdict_.value_or(Verdict{}); }
    /// Once it is done.
    Recordings take_recordings();

  private:
    enum class Stage { greeting, loading, running, closing, done };
    /// A node that is only `welcomed` has no rank yet. It stays free for others until a spawn needs
    /// it.
    enum class State { greeting, welcomed, loading, ready, running, leaving, gone };

    struct Member {
        NodeLink node;
        State state = State::greeting;
        Bytes upload{};           ///< What is left to send.
        uint64_t output_owed = 0; ///< Credit that it has used.
        bool said_silent = false;
        bool has_parted = false;
        bool has_ranks = false; ///< It has started some.
        unsigned inspections_owed = 0;
    };

    /// The nodes have been asked where their ranks are.
    struct Inquiry {
        std::optional<std::string> heading; ///< None if it is for the verdict.
        Nanoseconds deadline;
        std::map<uint32_t, wire::RankView> views{};
    };

    struct Spawning {
        Asker asker;
        wire::launcher::Spawn request;
        wire::launcher::Outcome outcome{};
        bool has_begun = false;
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
    void take(size_t index, const wire::Standing& message, Nanoseconds now);
    void take(size_t index, const wire::RankView& message, Nanoseconds now);
    void take(size_t index, const wire::Inspected& message, Nanoseconds now);
    void take(size_t index, const wire::Log& message, Nanoseconds now);
    bool is_on(size_t index, uint32_t process, Nanoseconds now);

    void take_recording(uint32_t process, const wire::launcher::Request& request);
    void answer(Asker asker, const wire::launcher::Outcome& outcome);
    void release_lingerers();
    void advance_spawns();
    void begin_spawn(Spawning& spawn);
    void refuse_spawn(size_t index, const std::string& why);
    void start_loaded(bool abandon);

    void take_failure(const wire::RankEnded& rank, const Failure& failure, Nanoseconds now);
    void tell_later_failures();
    void inquire(std::optional<std::string> heading, Nanoseconds now);
    Nanoseconds advance_inquiries(Nanoseconds now);
    void conclude_inquiry();
    Whereabouts whereabouts();
    bool is_failing() const { return verdict_ && verdict_->ends_job; }

    void record(Verdict verdict);
    void relay(Bytes datagram);
    void watch(size_t index, Nanoseconds now);
    void feed(Member& member);
    void advance(Nanoseconds now);
    void send_execs();
    void close(Nanoseconds now);
    void dismiss(Member& member);
    bool any_is(State state) const;
    const std::string& name_of(size_t index) const { return job_.nodes[index].target.name; }

    JobRequest job_;
    DatagramSender& network_;
    Surroundings& surroundings_;
    std::vector<Member> members_;
    std::vector<wire::Welcome> facts_;
    std::unordered_map<uint64_t, size_t> by_session_;
    std::optional<ExecPlan> plan_;
    Stage stage_ = Stage::greeting;
    Nanoseconds stage_deadline_ = never;
    Nanoseconds last_step_;
    std::optional<Verdict> verdict_;
    std::optional<size_t> input_for_;
    StallWatch stall_watch_;
    std::optional<Inquiry> inquiry_;
    std::map<uint32_t, std::string> later_failures_; // By process.
    Meetings meetings_;
    std::map<uint32_t, Asker> lingerers_; // By process.
    Recordings recordings_;
    std::map<uint32_t, std::vector<wire::launcher::Event>> events_; // Until their summary comes.
    std::deque<Spawning> spawns_;
    uint64_t upload_total_ = 0;
    uint64_t upload_sent_ = 0;
    std::set<std::pair<uint16_t, uint16_t>> relayed_; // From, to.
    bool said_relaying_ = false;
};

} // namespace barempi::host
