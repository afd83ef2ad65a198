// The schedule of one collective call: its messages, and the work on data between them.
//
// An algorithm is straight-line code over a Schedule, and its course never depends on the data. In
// a blocking call each step happens at once. Otherwise the same code only records the steps.
// Progress then plays them, and can replay them any number of times.
//
// Every rank begins a communicator's collectives in the same order, so their number makes a tag.
// The blocking ones are counted apart from the recorded ones, which they never match. mpi4py counts
// on that: its Iagree is an MPI_Iallreduce that some ranks start before a barrier, and some after.
//
// A schedule throws nothing for lack of memory, since other ranks wait for it and the engine points
// into it. It *fails*: it goes on with empty messages, which make their receivers fail too, and
// skips all work on data. So every rank ends with the right result or with an error, and no message
// is left.
#pragma once

#include "libmpi/coll/blocks.h"
#include "libmpi/comm/communicator.h"
#include "libmpi/datatype/reduction.h"

#include <forward_list>

namespace barempi::mpi::coll {

/// Part of the tag, so that ranks in different collectives do not take each other's data.
enum class Kind : uint32_t {
    barrier,
    bcast,
    gather,
    scatter,
    allgather,
    alltoall,
    neighbor,
    reduce,
    allreduce,
    reduce_scatter,
    scan,
    internal,
    /// Any persistent one. It keeps its tag for so long that the count may come round to it.
    persistent,
};

/// The place on a ring of that size, for an index that is less than one round outside it.
constexpr int wrap(int index, int size) {
    return index < 0 ? index + size : index >= size ? index - size : index;
}

class Schedule final : ProgressHook {
  public:
    static constexpr int nobody = MPI_PROC_NULL;
    /// An algorithm that has messages for all ranks waits after so many.
    static constexpr int most_partners_at_once = 32;
    /// Beyond this size it pays to wait for a send, although that takes a round trip. Sharing the
    /// card with the next send would delay it more.
    static constexpr size_t long_send = 64 * kib;

    /// For the library's own use. Its data is small, and is looked at between the steps. So it
    /// never fails, but makes do with the emergency pool.
    Schedule(Communicator& communicator, Kind kind) : Schedule(communicator, kind, nullptr) {
        may_fail_ = false;
    }

    /// For the program's data. With a `request`, the steps are recorded, and that becomes complete
    /// after the last.
    Schedule(Communicator& communicator, Kind kind, Request* request)
        : communicator_(communicator), engine_(communicator.engine()), request_(request),
          tag_(static_cast<int32_t>(begun()++ << 5 & INT32_MAX) | (request ? 1 << 4 : 0) |
               static_cast<int32_t>(kind)),
          is_immediate_(request == nullptr), may_fail_(kind != Kind::internal) {
        if (communicator.is_classic) [[unlikely]] {
            fail(MPI_ERR_UNSUPPORTED_OPERATION, "a classic rank 0 takes part in no collective");
        }
    }

    /// For a call that fails before its first message, so that the rank can call again.
    void withdraw() { begun()--; }

    Communicator& communicator() const { return communicator_; }
    /// These three are about the local group.
    int rank() const { return communicator_.rank(); }
    int size() const { return communicator_.size(); }
    const NodeMap& nodes() const { return communicator_.nodes(); }
    /// The rank so many places on, or back, around the ring.
    int rank_at(int distance) const { return wrap(rank() + distance, size()); }
    bool is_inter() const { return communicator_.is_inter(); }
    /// How the functions below name a rank of the other group, or of this one if there is no other.
    int partner(int rank) const { return is_inter() ? size() + rank : rank; }

    /// Memory that is not initialized, and lasts as long as the schedule. Only steps may touch it.
    MutableBytes scratch(size_t size) {
        return {fits_inline(size) ? take_inline(size) : scratch_on_heap(size), size};
    }
    /// Memory for the algorithm itself, which even a schedule that has failed gets.
    template <Plain T> std::span<T> make_array(size_t count) {
        auto* first = static_cast<T*>(allocate(count * sizeof(T)));
        std::uninitialized_value_construct_n(first, count);
        return {first, count};
    }
    BlockList make_blocks(size_t count) { return make_array<MutableBytes>(count); }

    /// These give the contiguous bytes of a buffer that the call reads, writes, or both.
    MutableBytes input(const Buffer& buffer) { return stage(buffer, true, false); }
    MutableBytes output(const Buffer& buffer) { return stage(buffer, false, true); }
    MutableBytes in_place(const Buffer& buffer) { return stage(buffer, true, true); }

    /// Sends and receives at once, and waits for both. Either rank may be `nobody`.
    void sendrecv(int to, Bytes out, int from, MutableBytes in);
    void send(int to, Bytes out) { sendrecv(to, out, nobody, {}); }
    void receive(int from, MutableBytes in);
    /// A `receive` into `theirs`, which is scratch, and a `combine` with the lower rank's data on
    /// the left. It also waits for all that has been started.
    void receive_and_combine(int from, MutableBytes theirs, const Reduction& reduction, Bytes mine,
                             MutableBytes result);

    /// These only start a message. `wait` ends all that have been started.
    void start_send(int to, Bytes out);
    /// For a rank that has to wait for the receiver anyway. It prefers the rendezvous protocol.
    void start_mutual_send(int to, Bytes out);
    void start_receive(int from, MutableBytes in);
    void wait();
    /// For a pipeline: starts a receive, for which `wait_for` can then wait alone.
    Request* start_awaitable_receive(int from, MutableBytes in);
    void wait_for(Request* receive);

    /// The message from this rank to itself. The two may overlap.
    void copy(Bytes from, MutableBytes to);
    void combine(const Reduction& reduction, Bytes left, Bytes right, MutableBytes out) {
        if (is_immediate_ && reduction.kernel) [[likely]] {
            reduction.kernel(left.data(), right.data(), out.data(), out.size());
        } else {
            combine_in_steps(reduction, left, right, out);
        }
    }

    /// Any other work on data. It must hold by value all that it needs.
    template <typename Work> void then(Work work) {
        if (is_immediate_) [[likely]] {
            work();
        } else if (is_recorded() && !has_failed()) {
            record([this, work] { has_failed() ? void() : work(); });
        }
    }

    /// Keeps something alive as long as the schedule.
    void keep(std::shared_ptr<const void> object) { extras().kept.push_front(std::move(object)); }
    bool is_recorded() const { return request_ != nullptr; }

    /// Call it after the algorithm. It adds the steps that unpack the output buffers.
    void commit() {
        if (extras_ || is_recorded()) [[unlikely]] {
            commit_extras();
        }
    }
    /// Starts the recorded steps, on what the buffers hold now. Call it again once they have ended.
    void play();

    /// Throws if the schedule has failed, or a message was too long for its buffer. That waits for
    /// the end, so that one rank's mistake does not leave the others waiting.
    void check() const {
        if (failure_.error != MPI_SUCCESS) [[unlikely]] {
            throw_error();
        }
    }

  private:
    struct Message : Request {
        Message* next_started;
    };

    /// The steps of a short reduction are data, which `take_steps` reads without a call.
    struct Step {
        enum class Type : uint8_t { exchange, combine, wait, work };

        Type type;
        const Step* next = nullptr;
    };

    /// A `sendrecv`, with room for the requests that it needs unless it is over at once.
    struct Exchange : Step {
        Peer& to;
        Bytes out;
        Peer& from;
        MutableBytes in;
        void* send;
        void* receive;
    };

    struct Combine : Step {
        Kernel kernel;
        const std::byte* left;
        const std::byte* right;
        MutableBytes out;
    };

    struct Wait : Step {
        Request* awaited; ///< Null for all.
    };

    struct Job : Step {
        void (*take)(const Job&);
    };

    struct Failure {
        uint8_t error = MPI_SUCCESS; ///< MPI_ERR_NO_MEM, or else MPI_ERR_TRUNCATE.
        uint32_t culprit = 0;        ///< The process that had no memory, or sent too much.
        size_t overlong = 0;         ///< The size of the message that was truncated,
        size_t room = 0;             ///< and that of its buffer.
    };

    /// Makes progress come back to the schedule when the message that it waits for is complete.
    struct Waker final : RequestOps {
        explicit Waker(Schedule& owner) : schedule(owner) {}
        void on_complete(const Request& /*request*/) noexcept override {
            schedule.engine_.backlog.schedule(schedule);
        }

        Schedule& schedule;
    };

    /// What a small blocking call does without.
    struct Extras {
        explicit Extras(Schedule& owner) : records(&owner.engine_.pool), waker(owner) {}
        /// It is out of line, so that a schedule without extras ends without a call.
        [[gnu::noinline]] ~Extras() = default;

        std::pmr::monotonic_buffer_resource records;
        std::pmr::forward_list<std::unique_ptr<std::byte[]>> memory{&records};
        std::pmr::forward_list<Staging> inputs{&records}, outputs{&records};
        std::pmr::forward_list<std::shared_ptr<const void>> kept{&records};
        const Step* first_step = nullptr;
        const Step** end_of_steps = &first_step;
        const Step* next_step = nullptr;
        Failure failure_in_recording; ///< Every play begins with this.
        Waker waker;
    };

    bool fits_inline(size_t size) const { return size <= inline_memory_.size() - used_; }
    std::byte* take_inline(size_t size) {
        return inline_memory_.data() + std::exchange(used_, used_ + align_up(size, 16));
    }
    /// For what even a schedule that has failed needs. It never returns null.
    void* allocate(size_t size) {
        return fits_inline(size) ? take_inline(size) : allocate_on_heap(size);
    }

    template <typename AnyStep> void append(const AnyStep& step) {
        static_assert(std::is_trivially_destructible_v<AnyStep>);
        Step* kept = new (allocate(sizeof step)) AnyStep(step);
        *std::exchange(extras().end_of_steps, &kept->next) = kept;
    }

    template <typename Work> void record(Work work) {
        struct Holder : Job {
            Work work;
        };
        auto take = [](const Job& job) { static_cast<const Holder&>(job).work(); };
        append(Holder{{{Step::Type::work}, take}, work});
    }

    uint32_t& begun() const {
        return is_recorded() ? communicator_.recorded_begun : communicator_.collectives_begun;
    }
    bool has_failed() const { return failure_.error == MPI_ERR_NO_MEM; }
    Extras& extras();
    void* allocate_on_heap(size_t size);
    std::byte* scratch_on_heap(size_t size);
    MutableBytes stage(const Buffer& buffer, bool is_read, bool is_written) {
        return buffer.layout ? stage_copy(buffer, is_read, is_written) : buffer.bytes();
    }
    MutableBytes stage_copy(const Buffer& buffer, bool is_read, bool is_written);
    Envelope envelope() const {
        return {context_of_kind(communicator_.context, ContextKind::collective), rank(), tag_};
    }
    bool send_at_once(Peer& to, Bytes out) { return engine_.send_at_once(to, envelope(), out); }
    bool receive_at_once(Peer& from, MutableBytes in);
    void combine_in_steps(Reduction reduction, Bytes left, Bytes right, MutableBytes out);
    void sendrecv_in_steps(int to, Bytes out, int from, MutableBytes in);
    Request request_for(Peer& peer, Bytes data, bool is_receive);
    void* room_for_message();
    void* add_message(int rank, Bytes data, bool is_receive);
    void launch(void* memory, const Request& request);
    void note(const Request& request);
    void note_size(size_t message_size, size_t capacity, ProcessId sender);
    void note_failure(uint32_t culprit);
    void fail_here();
    [[noreturn]] void throw_error() const;
    void commit_extras();
    void take_steps(const Step* step) noexcept;
    void launch_rest(const Exchange& exchange, bool is_sent);
    bool is_over(const Wait& wait);
    bool is_over(Request& message);
    void advance() noexcept override;

    Communicator& communicator_;
    Engine& engine_;
    Request* request_;
    int32_t tag_;
    bool is_immediate_; // It is neither recorded nor has failed.
    bool may_fail_;
    Failure failure_;
    Message* started_ = nullptr;
    Message* spare_ = nullptr; // Those that a blocking call is done with.
    size_t used_ = 0;
    std::optional<Extras> extras_;
    alignas(16) std::array<std::byte, 2 * kib> inline_memory_;
};

[[gnu::always_inline]] inline bool Schedule::receive_at_once(Peer& from, MutableBytes in) {
    Envelope awaited = envelope();
    if (!engine_.receive_at_once(from, awaited, in)) {
        return false;
    }
    if (awaited.source < 0) [[unlikely]] {
        note_failure(~static_cast<uint32_t>(awaited.source));
    }
    return true;
}

inline void Schedule::sendrecv(int to, Bytes out, int from, MutableBytes in) {
    if (is_immediate_ && to != nobody && from != nobody &&
        send_at_once(communicator_.member(to), out)) [[likely]] {
        if (receive_at_once(communicator_.member(from), in)) [[likely]] {
            return;
        }
        to = nobody;
    }
    sendrecv_in_steps(to, out, from, in);
}

/// A replay has the same tag. Its messages cannot be taken for those of the play before, because
/// messages between two ranks keep their order.
inline void Schedule::play() {
    failure_ = extras_->failure_in_recording;
    request_->complete = false;
    take_steps(extras_->first_step);
}

/// An exchange takes the shortcut of a blocking call, which looks for the answer for a moment.
[[gnu::always_inline]] inline void Schedule::take_steps(const Step* step) noexcept {
    for (; step; step = step->next) {
        if (step->type == Step::Type::exchange) {
            const auto& exchange = static_cast<const Exchange&>(*step);
            const bool is_sent = !has_failed() && send_at_once(exchange.to, exchange.out);
            if (!is_sent || !receive_at_once(exchange.from, exchange.in)) [[unlikely]] {
                launch_rest(exchange, is_sent);
            } else if (!started_) [[likely]] {
                step = step->next; // That is its wait.
            }
        } else if (step->type == Step::Type::combine) {
            const auto& combine = static_cast<const Combine&>(*step);
            if (!has_failed()) [[likely]] {
                combine.kernel(combine.left, combine.right, combine.out.data(), combine.out.size());
            }
        } else if (step->type == Step::Type::work) {
            const auto& job = static_cast<const Job&>(*step);
            job.take(job);
        } else if (!is_over(static_cast<const Wait&>(*step))) {
            extras_->next_step = step;
            return;
        }
    }
    request_->error = failure_.error;
    request_->complete = true;
}

} // namespace barempi::mpi::coll
