// The messages of one collective call. Every rank makes the same calls in the same order, and
// messages between two ranks keep theirs, so one tag for each kind of collective is enough.
#pragma once

#include "libmpi/communicator.h"

namespace barempi::mpi::collectives {

enum class Kind : int32_t {
    barrier,
    bcast,
    gather,
    scatter,
    allgather,
    alltoall,
    reduce,
    allreduce,
    reduce_scatter,
    scan
};

/// One block of a buffer for each rank.
using Blocks = std::vector<MutableBytes>;

class Round {
  public:
    static constexpr int nobody = -1;

    Round(Communicator& communicator, Kind kind);

    int rank() const { return communicator_.rank(); }
    int size() const { return communicator_.size(); }
    /// The rank so many places on, or back, around the ring.
    int rank_at(int distance) const {
        const int rank = this->rank() + distance;
        return rank < 0 ? rank + size() : rank >= size() ? rank - size() : rank;
    }

    /// Sends and receives at once, and waits for both. Either rank may be `nobody`.
    void swap(int to, Bytes out, int from, MutableBytes in);
    void send(int to, Bytes out) { swap(to, out, nobody, {}); }
    void receive(int from, MutableBytes in) { swap(nobody, {}, from, in); }

    /// These only start; `wait` ends them. There may be two for each rank.
    void start_send(int to, Bytes out);
    void start_receive(int from, MutableBytes in);
    void wait();

    /// The message from this rank to itself.
    void copy(Bytes from, MutableBytes to);

    /// Throws if a message was too long for its buffer. That waits for the end, so that one rank's
    /// mistake does not leave the others waiting.
    void finish() const;

  private:
    Request request_for(const std::byte* data, size_t size) const;
    Request& add(const Request& request);
    void note(size_t message_size, size_t capacity);

    Communicator& communicator_;
    Engine& engine_;
    Envelope envelope_;
    std::vector<Request> started_;
    size_t overlong_ = 0;
    size_t room_ = 0;
};

/// Memory for a call's intermediate results. It is not initialized, and a little needs no heap.
class Scratch {
  public:
    explicit Scratch(size_t size)
        : large_(size > small_.size() ? std::make_unique_for_overwrite<std::byte[]>(size)
                                      : nullptr),
          size_(size) {}

    MutableBytes bytes() { return {large_ ? large_.get() : small_.data(), size_}; }

  private:
    alignas(16) std::array<std::byte, 256> small_;
    std::unique_ptr<std::byte[]> large_;
    size_t size_;
};

} // namespace barempi::mpi::collectives
