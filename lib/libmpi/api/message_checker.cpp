#include "libmpi/api/message_checker.h"

#include "libmpi/coll/internal.h"

#include <cstdarg>
#include <cstdio>

namespace barempi::mpi::api {
namespace {

/// The datatype of a persistent request may have been freed.
const Datatype* type_if_known(const Buffer& buffer) {
    const Datatype* predefined = find_predefined(buffer.type);
    return predefined ? predefined : instance().datatypes.find(buffer.type);
}

} // namespace

constinit MessageChecker* checker = nullptr;

Signature signature_of(const Buffer& buffer) {
    const Datatype* type = type_if_known(buffer);
    return type ? Signature(*type, buffer.size) : Signature();
}

void report_finding(const char* format, ...) {
    std::array<char, 320> text{};
    const int start =
        current_function ? std::snprintf(text.data(), text.size(), "%s: ", current_function) : 0;
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(text.data() + start, text.size() - start, format, arguments);
    va_end(arguments);
    abort_job(1, text.data());
}

MessageChecker::MessageChecker(Instance& instance) : instance_(instance) {
    instance.engine.receiver.checker = this;
}

/// A control never overtakes a later message, and never waits for its receiver.
void MessageChecker::check_send(Peer& to, const Envelope& envelope, const Buffer& data) {
    refuse_use(data, false);
    instance_.engine.writer.send_control(to, {.header = {PacketKind::signature, envelope},
                                              .send = signature_of(data).code(),
                                              .size = data.size});
}

void MessageChecker::check_receive(const Request& receive, const Buffer& buffer) {
    refuse_use(buffer, true);
    const Datatype* type = type_if_known(buffer);
    receive_types_[&receive] = !type                   ? nullptr
                               : type->is_predefined() ? DatatypePointer(DatatypePointer(), type)
                                                       : type->shared_from_this();
}

void MessageChecker::take_signature(const Peer& from, const Control& control) noexcept try {
    const Envelope envelope = control.header.envelope();
    announced_[{from.process, envelope.context, envelope.tag}].push_back(control);
} catch (const std::bad_alloc&) {
    abort_job(MPI_ERR_NO_MEM, "there is no memory left for --check");
}

void MessageChecker::check_match(const Peer& from, const Request& receive) noexcept {
    const auto type = receive_types_.extract(&receive);
    const auto lane =
        announced_.find({from.process, receive.envelope.context, receive.envelope.tag});
    if (lane == announced_.end()) {
        return;
    }
    Control sent{.header = {}, .size = UINT64_MAX};
    // One of another size has been cancelled.
    for (; sent.size != receive.message_size && !lane->second.empty(); lane->second.pop_front()) {
        sent = lane->second.front();
    }
    if (lane->second.empty()) {
        announced_.erase(lane);
    }
    if (!type || !type.mapped() || sent.size > receive.capacity) {
        return;
    }
    if (const Signature expected(*type.mapped(), sent.size);
        !expected.matches(Signature(sent.send))) {
        report_finding(
            "the types do not match: rank %d has sent %s with tag %d, and its receive has %s",
            receive.envelope.source, Signature(sent.send).name(), receive.envelope.tag,
            expected.name());
    }
}

bool MessageChecker::is_over(const Use& use) const {
    const RequestTable::Entry* request = instance_.requests.handles.find(use.request);
    return !request || !request->is_active() || (request->complete && request->cancelled);
}

auto MessageChecker::first_use_from(uint64_t address) -> std::map<uint64_t, Use>::iterator {
    const auto after = uses_.upper_bound(address);
    return after != uses_.begin() && std::prev(after)->second.end > address ? std::prev(after)
                                                                            : after;
}

/// Benchmarks and tests receive data that they never read into the very same buffer, so that
/// passes.
void MessageChecker::refuse_use(const Buffer& buffer, bool is_receive) {
    buffer.for_each_block([&](uint64_t address, size_t size) {
        for (auto use = first_use_from(address);
             size > 0 && use != uses_.end() && use->first < address + size; ++use) {
            const bool is_same = use->first == address && use->second.end == address + size;
            if ((is_receive ? !is_same : use->second.is_receive) && !is_over(use->second)) {
                report_finding(
                    "the buffer overlaps, at %p, that of a %s whose request has not been "
                    "completed; wait for that first",
                    pointer_to<void>(std::max(address, use->first)),
                    use->second.is_receive ? "receive" : "send");
            }
        }
        return true;
    });
}

/// Of sends that share memory, only the last is remembered.
void MessageChecker::note_use(MPI_Request request, const Buffer& buffer, bool is_receive) {
    if (uses_.size() > next_sweep_) {
        std::erase_if(uses_, [&](const auto& use) { return is_over(use.second); });
        next_sweep_ = 2 * uses_.size();
    }
    buffer.for_each_block([&](uint64_t address, size_t size) {
        if (size > 0) {
            uses_.erase(first_use_from(address), uses_.lower_bound(address + size));
            uses_.emplace(address, Use{address + size, request, is_receive});
        }
        return true;
    });
}

/// The barrier lets the other ranks' messages arrive, and shows a rank that has left out a
/// collective as a deadlock.
void MessageChecker::check_finalize() {
    size_t left = 0;
    instance_.requests.handles.for_each([&](const RequestTable::Entry& request) {
        left += request.is_active() && !(request.ops && request.ops->is_abandoned) ? 1 : 0;
    });
    if (left > 0) {
        report_finding("%zu of this rank's requests have been neither completed nor freed", left);
    }
    coll::synchronize(*instance_.comm_world);
    instance_.engine.progress.catch_up();
    if (const UnexpectedMessage* message = instance_.engine.receiver.matcher().oldest_message();
        message && message->envelope.kind() == ContextKind::program && message->is_eager) {
        report_finding("a message from rank %d with tag %d has never been received",
                       message->envelope.source, message->envelope.tag);
    }
}

} // namespace barempi::mpi::api
