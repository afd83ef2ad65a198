// Partitioned sends and receives. When they are made, the sender tells the receiver its *plan* in a
// message that matches by the program's tag. From then on each of the sender's partitions is an
// ordinary message, in a context that the pair has to itself and with its number as the tag. So it
// leaves when it is ready, whatever the receiver's partitions are.
#pragma once

#include "libmpi/pt2pt/engine.h"
#include "libmpi/pt2pt/request_table.h"

namespace barempi::mpi {

/// The `ops` of the program's request, and of the messages that it consists of.
class Partitioned : public RequestOps {
  public:
    struct Arguments {
        Engine& engine;
        Peer* peer; ///< Null for MPI_PROC_NULL.
        Envelope envelope;
        Buffer buffer;
        size_t partitions;
    };

    /// Throws unless it is the number of a partition.
    void check(int partition) const;

  protected:
    struct Plan {
        ContextId context;
        uint64_t partitions;
        uint64_t partition_size;
    };
    class PlanOps;

    explicit Partitioned(const Arguments& arguments);

    /// The message outlives this object, if the program frees its request early.
    void start_plan(RequestTable& requests, std::unique_ptr<PlanOps> ops, bool is_receive) const;
    /// Makes the program's request active.
    void begin(Request& whole, bool is_receive);
    /// The message for one of the sender's partitions.
    Request message_for(size_t index, bool is_receive);
    void count_complete_message() noexcept { whole_->complete = --messages_left_ == 0; }

    Arguments arguments_;
    std::optional<Staging> copy_; // Only for data with gaps.
    Plan plan_{};
    std::vector<Request> messages_;
    size_t messages_left_ = 0;
    Request* whole_ = nullptr;
};

class PartitionedSend final : public Partitioned {
  public:
    PartitionedSend(const Arguments& arguments, RequestTable& requests, ContextId own_context);

    void start(Request& request) override;
    void mark_ready(int partition);

  private:
    void on_complete(const Request& /*message*/) noexcept override { count_complete_message(); }
    void name_what_is_awaited();

    std::vector<bool> is_ready_;
    size_t first_unready_ = 0;
};

class PartitionedReceive final : public Partitioned, ProgressHook {
  public:
    PartitionedReceive(const Arguments& arguments, RequestTable& requests);
    ~PartitionedReceive() override;

    void start(Request& request) override;
    bool has_arrived(int partition) const;
    void report(const Request& request, MPI_Status* status) override;

  private:
    friend class PlanOps;

    void take(const Plan& plan) noexcept;
    void advance() noexcept override;
    void on_complete(const Request& message) noexcept override;

    PlanOps* awaited_plan_ = nullptr;
    bool is_posted_ = false;
};

} // namespace barempi::mpi
