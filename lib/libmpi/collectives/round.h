// The messages and steps of one collective call.
//
// An algorithm is straight-line code over a Round, and its course never depends on the data. In a
// blocking call each step happens at once. In a non-blocking one the same code only records the
// steps, and the engine's progress carries them out.
//
// Every rank begins a communicator's collectives in the same order, so their number makes a tag.
//
// A round throws nothing for lack of memory, since others wait for it and the engine points into
// it. It *fails*: it goes on with empty messages, which make their receivers fail too, and skips
// all work on data. So every rank ends with the right result or with an error, and no message is
// left.
#pragma once

#include "libmpi/communicator.h"
#include "libmpi/datatypes/reduction.h"

#include <forward_list>

namespace barempi::mpi::collectives {

/// Part of the tag, so that ranks in different collectives do not take each other's data.
enum class Kind : uint32_t {
    barrier,
    bcast,
    gather,
    scatter,
    allgather,
    alltoall,
    neighbours,
    reduce,
    allreduce,
    reduce_scatter,
    scan,
    construction,
};

/// One block of a buffer for each rank.
using Blocks = std::span<MutableBytes>;

class Round final : public Chore {
  public:
    static constexpr int nobody = MPI_PROC_NULL;

    /// For the library's own use, whose data is small and is looked at. It makes do with the
    /// reserve.
    Round(Communicator& communicator, Kind kind) : Round(communicator, kind, nullptr) {
        may_fail_ = false;
    }

    /// For the program's data. With `completion`, the steps are recorded, and it becomes complete
    /// after the last.
    Round(Communicator& communicator, Kind kind, Request* completion)
        : communicator_(communicator), engine_(communicator.engine()), completion_(completion),
          tag_(static_cast<int32_t>(communicator.collectives_begun++ << 4 & INT32_MAX) |
               static_cast<int32_t>(kind)),
          is_direct_(completion == nullptr), may_fail_(kind != Kind::construction) {
        if (communicator.is_classic) [[unlikely]] {
            fail(MPI_ERR_UNSUPPORTED_OPERATION, "a classic rank 0 takes part in no collective");
        }
    }

    Communicator& communicator() const { return communicator_; }
    /// Within the local group.
    int rank() const { return communicator_.rank(); }
    int size() const { return communicator_.size(); }
    /// The rank so many places on, or back, around the ring.
    int rank_at(int distance) const {
        const int rank = this->rank() + distance;
        return rank < 0 ? rank + size() : rank >= size() ? rank - size() : rank;
    }
    bool is_inter() const { return communicator_.is_inter(); }
    /// How the functions below name a rank of the other group, or of this one if there is no other.
    int partner(int rank) const { return is_inter() ? size() + rank : rank; }

    /// Memory that is not initialized, and lasts as long as the round. Only steps may touch it.
    MutableBytes scratch(size_t size) {
        return {fits_arena(size) ? take_from_arena(size) : scratch_on_heap(size), size};
    }
    Blocks make_blocks(size_t count);

    /// The contiguous bytes of a buffer that the call reads, writes, or both.
    MutableBytes input(const Buffer& buffer) { return stage(buffer, true, false); }
    MutableBytes output(const Buffer& buffer) { return stage(buffer, false, true); }
    MutableBytes in_place(const Buffer& buffer) { return stage(buffer, true, true); }

    /// Sends and receives at once, and waits for both. Either rank may be `nobody`.
    void swap(int to, Bytes out, int from, MutableBytes in);
    void send(int to, Bytes out) { swap(to, out, nobody, {}); }
    void receive(int from, MutableBytes in) { swap(nobody, {}, from, in); }

    /// A `swap` into `theirs`, which is scratch, and then a `combine` of `mine` with that.
    void swap_and_combine(int to, Bytes out, int from, MutableBytes theirs,
                          const Reduction& reduction, Bytes mine, MutableBytes result);

    /// These only start; `wait` ends them.
    void start_send(int to, Bytes out);
    /// For a rank that has to wait for the receiver anyway, which can then copy the data itself.
    void start_offer(int to, Bytes out);
    void start_receive(int from, MutableBytes in);
    void wait();

    /// The message from this rank to itself. The two may overlap.
    void copy(Bytes from, MutableBytes to);
    void combine(const Reduction& reduction, Bytes left, Bytes right, MutableBytes out) {
        then([=, this] {
            try {
                reduction(left, right, out);
            } catch (const std::bad_alloc&) {
                fail_here();
            }
        });
    }

    /// Any other work on data. It must hold by value all that it needs.
    template <typename Work> void then(Work work) {
        if (is_direct_) [[likely]] {
            work();
        } else if (completion_ && !has_failed()) {
            record([this, work] { has_failed() ? void() : work(); });
        }
    }

    /// Keeps something alive until the last step.
    void keep(std::shared_ptr<const void> object) { extras().kept.push_front(std::move(object)); }
    bool is_recording() const { return completion_ != nullptr; }

    /// Call it after the algorithm. It fills the output buffers, or starts the recorded steps.
    void finish() {
        if (extras_ || completion_) [[unlikely]] {
            finish_extras();
        }
    }

    /// Throws if the round has failed, or a message was too long for its buffer. That waits for the
    /// end, so that one rank's mistake does not leave the others waiting.
    void check() const {
        if (has_error_) [[unlikely]] {
            throw_error();
        }
    }

  private:
    struct Started : ChoreRequest {
        Started* next;
    };

    struct Step {
        void (*take)(const Step&); ///< Null for a wait.
        Step* next = nullptr;
    };

    /// What a small blocking call does without.
    struct Extras {
        std::pmr::monotonic_buffer_resource records{&bookkeeping()};
        std::pmr::forward_list<std::unique_ptr<std::byte[]>> memory{&records};
        std::pmr::forward_list<Staging> inputs{&records}, outputs{&records};
        std::pmr::forward_list<std::shared_ptr<const void>> kept{&records};
        Step* next_step = nullptr;
        Step** end_of_steps = &next_step;
    };

    bool fits_arena(size_t size) const { return size <= arena_.size() - used_; }
    std::byte* take_from_arena(size_t size) {
        return arena_.data() + std::exchange(used_, used_ + align_up(size, 16));
    }
    /// For what even a round that has failed needs.
    void* allocate(size_t size) {
        return fits_arena(size) ? take_from_arena(size) : allocate_on_heap(size);
    }

    template <typename Work> void record(Work work) {
        struct Holder : Step {
            Work work;
        };
        static_assert(std::is_trivially_destructible_v<Work>);
        auto take = [](const Step& step) { static_cast<const Holder&>(step).work(); };
        append(*new (allocate(sizeof(Holder))) Holder{{take}, work});
    }

    bool has_failed() const { return culprit_.has_value(); }
    Extras& extras();
    void append(Step& step);
    void* allocate_on_heap(size_t size);
    std::byte* scratch_on_heap(size_t size);
    MutableBytes stage(const Buffer& buffer, bool is_read, bool is_written) {
        return buffer.layout ? stage_copy(buffer, is_read, is_written) : buffer.bytes();
    }
    MutableBytes stage_copy(const Buffer& buffer, bool is_read, bool is_written);
    Envelope envelope_in(uint32_t context) const {
        return {context + static_cast<uint32_t>(Traffic::collective), rank(), tag_};
    }
    void swap_in_steps(int to, Bytes out, int from, MutableBytes in);
    Request request_for(int rank, Bytes data, bool is_receive);
    void add(const Request& request);
    void launch(Started& request);
    void note(const Request& request);
    void note_size(size_t message_size, size_t capacity);
    void note_failure(const Envelope& envelope);
    void fail_here();
    [[noreturn]] void throw_error() const;
    void finish_extras();
    void advance() noexcept override;

    Communicator& communicator_;
    Engine& engine_;
    Request* completion_;
    int32_t tag_;
    bool is_direct_; // It neither records nor has failed.
    bool may_fail_;
    bool has_error_ = false;
    std::optional<uint32_t> culprit_; // The process that had no memory.
    Started* started_ = nullptr;
    size_t overlong_ = 0;
    size_t room_ = 0;
    size_t used_ = 0;
    std::optional<Extras> extras_;
    alignas(16) std::array<std::byte, 2 * kib> arena_;
};

inline void Round::swap(int to, Bytes out, int from, MutableBytes in) {
    if (!is_direct_ || to == nobody || from == nobody) {
        swap_in_steps(to, out, from, in);
        return;
    }
    const Communicator::Contact& receiver = communicator_.contact(to);
    const bool is_sent = engine_.send_at_once(*receiver.peer, envelope_in(receiver.context), out);
    Envelope awaited = envelope_in(communicator_.context());
    if (!is_sent || !engine_.receive_at_once(*communicator_.contact(from).peer, awaited, in)) {
        swap_in_steps(is_sent ? nobody : to, out, from, in);
    } else if (awaited.source < 0) [[unlikely]] {
        note_failure(awaited);
    }
}

} // namespace barempi::mpi::collectives
