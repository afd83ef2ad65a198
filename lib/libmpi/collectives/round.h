// The messages and steps of one collective call.
//
// An algorithm is straight-line code over a Round, and its course never depends on the data. In a
// blocking call each step happens at once. In a non-blocking one the same code only records the
// steps, and the engine's progress carries them out.
//
// Every rank begins a communicator's collectives in the same order, so their number makes a tag.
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

    /// With `completion`, the steps are recorded, and it becomes complete after the last.
    Round(Communicator& communicator, Kind kind, Request* completion = nullptr)
        : communicator_(communicator), engine_(communicator.engine()), completion_(completion),
          tag_(static_cast<int32_t>(communicator.collectives_begun++ << 4 & INT32_MAX) |
               static_cast<int32_t>(kind)) {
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

    /// Memory that is not initialized, and lasts as long as the round.
    MutableBytes scratch(size_t size) {
        if (size > arena_.size() - used_) [[unlikely]] {
            return scratch_on_heap(size);
        }
        return {arena_.data() + std::exchange(used_, used_ + align_up(size, 16)), size};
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
        then([=] { reduction(left, right, out); });
    }

    /// Any other step. It must hold by value all that it needs.
    template <typename Step> void then(Step step) {
        if (completion_) [[unlikely]] {
            extras().steps.emplace_back(std::move(step));
        } else {
            step();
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

    /// Throws if a message was too long for its buffer. That waits for the end, so that one rank's
    /// mistake does not leave the others waiting.
    void check() const {
        if (overlong_ > 0) [[unlikely]] {
            fail(MPI_ERR_TRUNCATE, "a rank sent %zu bytes where this one has room for %zu",
                 overlong_, room_);
        }
    }

  private:
    struct Started : Request {
        Started* next;
    };

    /// What a small blocking call does without.
    struct Extras {
        std::forward_list<std::unique_ptr<std::byte[]>> memory;
        std::forward_list<Staging> inputs, outputs;
        std::forward_list<std::shared_ptr<const void>> kept;
        std::vector<std::function<void()>> steps; ///< An empty one is a wait.
        size_t next_step = 0;
    };

    Extras& extras();
    MutableBytes scratch_on_heap(size_t size);
    MutableBytes stage(const Buffer& buffer, bool is_read, bool is_written) {
        return buffer.layout ? stage_copy(buffer, is_read, is_written) : buffer.bytes();
    }
    MutableBytes stage_copy(const Buffer& buffer, bool is_read, bool is_written);
    Envelope envelope_in(uint32_t context) const {
        return {context + static_cast<uint32_t>(Traffic::collective), rank(), tag_};
    }
    void swap_in_steps(int to, Bytes out, int from, MutableBytes in);
    Request request_for(int rank, Bytes data, bool is_receive);
    Request& add(const Request& request);
    void note(size_t message_size, size_t capacity);
    void finish_extras();
    bool advance() override;

    Communicator& communicator_;
    Engine& engine_;
    Request* completion_;
    int32_t tag_;
    Started* started_ = nullptr;
    size_t overlong_ = 0;
    size_t room_ = 0;
    std::unique_ptr<Extras> extras_;
    size_t used_ = 0;
    alignas(16) std::array<std::byte, 2 * kib> arena_;
};

inline void Round::swap(int to, Bytes out, int from, MutableBytes in) {
    if (completion_ || to == nobody || from == nobody) {
        swap_in_steps(to, out, from, in);
        return;
    }
    const Communicator::Contact& receiver = communicator_.contact(to);
    const bool is_sent = engine_.send_at_once(*receiver.peer, envelope_in(receiver.context), out);
    Envelope awaited = envelope_in(communicator_.context());
    if (!is_sent || !engine_.receive_at_once(*communicator_.contact(from).peer, awaited, in)) {
        swap_in_steps(is_sent ? nobody : to, out, from, in);
    }
}

} // namespace barempi::mpi::collectives
