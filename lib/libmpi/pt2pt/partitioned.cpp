#include "libmpi/pt2pt/partitioned.h"

#include "libmpi/pt2pt/status.h"

namespace barempi::mpi {

class Partitioned::PlanOps final : public RequestOps {
  public:
    void on_complete(const Request& /*request*/) noexcept override {
        if (receiver) {
            receiver->take(plan);
        }
    }

    Plan plan{};
    PartitionedReceive* receiver = nullptr;
};

Partitioned::Partitioned(const Arguments& arguments)
    : RequestOps(Kind::partitioned), arguments_(arguments) {
    is_persistent = true;
    is_active = false;
    if (arguments.buffer.layout && arguments.peer) {
        copy_.emplace(arguments.buffer);
    }
}

void Partitioned::check(int partition) const {
    if (static_cast<size_t>(partition) >= arguments_.partitions) {
        fail(MPI_ERR_ARG, "partition %d is not among the request's %zu", partition,
             arguments_.partitions);
    }
}

void Partitioned::start_plan(RequestTable& requests, std::unique_ptr<PlanOps> ops,
                             bool is_receive) const {
    const MutableBytes bytes = mutable_bytes_of(ops->plan);
    RequestTable::Entry& entry = requests.add(std::move(ops), MPI_COMM_NULL);
    entry.envelope = arguments_.envelope;
    entry.envelope.context = context_of_kind(entry.envelope.context, ContextKind::partitioned);
    entry.is_receive = is_receive;
    entry.data = bytes.data();
    entry.capacity = bytes.size();
    entry.peer = arguments_.peer;
    is_receive ? arguments_.engine.start_receive(entry) : arguments_.engine.start_send(entry);
    requests.adopt(entry);
}

void Partitioned::begin(Request& whole, bool is_receive) {
    whole = {.envelope = arguments_.envelope,
             .is_receive = is_receive,
             .peer = arguments_.peer,
             .comm = whole.comm,
             .ops = this};
    whole_ = &whole;
}

/// A receive whose buffer is too short still takes every message, so that its sender can finish.
Request Partitioned::message_for(size_t index, bool is_receive) {
    const MutableBytes all = copy_ ? copy_->bytes() : arguments_.buffer.bytes();
    const size_t first = std::min(index * plan_.partition_size, all.size());
    return {.envelope = {plan_.context, arguments_.envelope.source, static_cast<int32_t>(index)},
            .is_receive = is_receive,
            .data = all.data() + first,
            .capacity = std::min(plan_.partition_size, all.size() - first),
            .peer = arguments_.peer,
            .ops = this};
}

PartitionedSend::PartitionedSend(const Arguments& arguments, RequestTable& requests,
                                 ContextId own_context)
    : Partitioned(arguments), is_ready_(arguments.partitions) {
    plan_ = {context_of_kind(own_context, ContextKind::partitioned), arguments.partitions,
             arguments.buffer.size / std::max<size_t>(arguments.partitions, 1)};
    if (arguments.peer) {
        messages_.resize(arguments.partitions);
        auto ops = std::make_unique<PlanOps>();
        ops->plan = plan_;
        start_plan(requests, std::move(ops), false);
    }
}

void PartitionedSend::start(Request& request) {
    begin(request, false);
    messages_left_ = arguments_.partitions;
    request.complete = messages_left_ == 0;
    is_ready_.assign(is_ready_.size(), false);
    first_unready_ = 0;
    name_what_is_awaited();
}

void PartitionedSend::mark_ready(int partition) {
    check(partition);
    if (is_ready_[partition]) {
        fail(MPI_ERR_ARG, "partition %d has been marked as ready already", partition);
    }
    is_ready_[partition] = true;
    name_what_is_awaited();
    if (!arguments_.peer) {
        count_complete_message();
        return;
    }
    Request& send = messages_[partition] = message_for(partition, false);
    if (copy_) {
        arguments_.buffer.pack({send.data, send.capacity}, partition * plan_.partition_size);
    }
    if (arguments_.engine.send_at_once(*send.peer, send.envelope, {send.data, send.capacity})) {
        count_complete_message();
    } else {
        arguments_.engine.start_send(send);
    }
}

/// For a wait report.
void PartitionedSend::name_what_is_awaited() {
    while (first_unready_ < is_ready_.size() && is_ready_[first_unready_]) {
        first_unready_++;
    }
    const bool are_all_ready = first_unready_ == is_ready_.size();
    whole_->subject = are_all_ready ? Request::Subject::message : Request::Subject::partition;
    whole_->envelope.tag =
        are_all_ready ? arguments_.envelope.tag : static_cast<int32_t>(first_unready_);
}

PartitionedReceive::PartitionedReceive(const Arguments& arguments, RequestTable& requests)
    : Partitioned(arguments) {
    if (arguments.peer) {
        auto ops = std::make_unique<PlanOps>();
        ops->receiver = this;
        awaited_plan_ = ops.get();
        start_plan(requests, std::move(ops), true);
    }
}

PartitionedReceive::~PartitionedReceive() {
    if (awaited_plan_) {
        awaited_plan_->receiver = nullptr;
    }
}

void PartitionedReceive::start(Request& request) {
    begin(request, true);
    is_posted_ = false;
    if (!awaited_plan_) {
        advance();
    }
}

/// This runs within a poll, where no receive may be started.
void PartitionedReceive::take(const Plan& plan) noexcept {
    plan_ = plan;
    awaited_plan_ = nullptr;
    if (whole_) {
        arguments_.engine.backlog.schedule(*this);
    }
}

void PartitionedReceive::advance() noexcept try {
    messages_.resize(plan_.partitions);
    messages_left_ = messages_.size();
    whole_->complete = messages_.empty();
    for (size_t index = 0; index < messages_.size(); index++) {
        messages_[index] = message_for(index, true);
        arguments_.engine.start_receive(messages_[index]);
    }
    is_posted_ = true;
} catch (const std::bad_alloc&) {
    whole_->error = MPI_ERR_NO_MEM;
    whole_->complete = true;
}

void PartitionedReceive::on_complete(const Request& message) noexcept {
    if (copy_ && message.capacity > 0) {
        arguments_.buffer.unpack({message.data, message.received()},
                                 message.data - copy_->bytes().data());
    }
    count_complete_message();
}

/// Both sides divide the same bytes evenly, so their partitions overlap as the fractions do.
bool PartitionedReceive::has_arrived(int partition) const {
    if (whole_->complete || !is_posted_) {
        return whole_->complete;
    }
    const size_t own = arguments_.partitions;
    const size_t first = partition * messages_.size() / own;
    const size_t end = ((partition + size_t{1}) * messages_.size() + own - 1) / own;
    return std::ranges::all_of(std::span(messages_).subspan(first, end - first),
                               &Request::complete);
}

void PartitionedReceive::report(const Request& request, MPI_Status* status) {
    const size_t sent = plan_.partitions * plan_.partition_size;
    const size_t room = arguments_.buffer.size;
    set_status(status, arguments_.peer ? arguments_.envelope : from_nobody, std::min(sent, room));
    if (request.error != MPI_SUCCESS) {
        fail(request.error, "there is not enough memory for %zu partitions", plan_.partitions);
    }
    if (arguments_.peer && sent != room) {
        fail(sent > room ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT,
             "the partitions from rank %d with tag %d have %zu bytes, but this rank's have %zu",
             arguments_.envelope.source, arguments_.envelope.tag, sent, room);
    }
}

} // namespace barempi::mpi
