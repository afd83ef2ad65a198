// The Wait and Test families. Each is one template, which is told whether to block.
//
// A program may poll with any of these calls, even if it always finds a request complete. So each
// makes some progress now and then.
#include "libmpi/api/request.h"
#include "libmpi/pt2pt/status.h"

namespace barempi::mpi::api {
namespace {

/// MPI_Request_get_status and its kin only `look`: they test, and leave the requests as they are.
enum class Blocking { yes, no, look };

using Entry = RequestTable::Entry;

/// Where this thread's next `search` begins: in a long array always, and in a short one only if
/// that request is still there. Programs expect a new array to be searched from its start.
struct Turn {
    size_t index = 0;
    MPI_Request request = nullptr;
};
constinit thread_local Turn turn;

template <Blocking Blocks, typename Done> bool await(Done done, const Request& subject) {
    if constexpr (Blocks == Blocking::yes) {
        instance().engine.progress.wait(done, &subject);
        return true;
    } else {
        return instance().engine.progress.test(done, &subject);
    }
}

/// Gives null for MPI_REQUEST_NULL, and for a persistent request that has not been started.
[[gnu::always_inline]] inline Entry* active_request(MPI_Request handle) {
    Entry* entry = request_of(handle);
    return entry && entry->is_active() ? entry : nullptr;
}

std::span<MPI_Request> requests_of(int count, MPI_Request* array_of_requests) {
    return ARRAY(array_of_requests, checked_count(count));
}

MPI_Status* status_at(MPI_Status* statuses, size_t index) {
    return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[index];
}

/// Fills the status, and throws the request's error.
void report(const Request* request, MPI_Status* status) {
    if (!request) {
        set_status(status, empty_envelope, 0);
        if (status != MPI_STATUS_IGNORE) {
            status->MPI_ERROR = MPI_SUCCESS;
        }
    } else if (request->ops) {
        request->ops->report(*request, status);
    } else {
        report_message(*request, status);
    }
}

/// For a send or a receive that has succeeded, and has no `ops`.
[[gnu::always_inline]] inline void end_plain_message(Entry& entry, MPI_Request& handle,
                                                     MPI_Status* status) {
    report_message(entry, status);
    active_instance->requests.handles.remove(entry);
    handle = MPI_REQUEST_NULL;
}

/// Ends the complete requests of one call, and remembers the first that has failed.
template <Blocking Blocks> class Completions {
  public:
    /// Returns the request's error code.
    [[gnu::always_inline]] int end(MPI_Request& handle, MPI_Status* status) {
        Entry* entry = request_of(handle);
        if (Blocks == Blocking::look || !entry || entry->ops || entry->error != MPI_SUCCESS)
            [[unlikely]] {
            return end_slowly(handle, status);
        }
        end_plain_message(*entry, handle, status);
        return MPI_SUCCESS;
    }

    /// For a call with an array of statuses. They get error codes only if one request has failed.
    [[gnu::always_inline]] void end(MPI_Request& handle, MPI_Status* statuses, size_t index) {
        const bool had_failed = failure_.has_value();
        const int code = end(handle, status_at(statuses, index));
        if (failure_ && statuses != MPI_STATUSES_IGNORE) [[unlikely]] {
            for (size_t earlier = had_failed ? index : 0; earlier < index; earlier++) {
                statuses[earlier].MPI_ERROR = MPI_SUCCESS;
            }
            statuses[index].MPI_ERROR = code;
        }
    }

    /// Throws the first failure, for the handler of its request's communicator.
    void raise(std::optional<int> code = std::nullopt) const {
        if (failure_) [[unlikely]] {
            throw Error{code.value_or(failure_->code), failure_->text, failure_->blamed};
        }
    }

  private:
    [[gnu::noinline]] int end_slowly(MPI_Request& handle, MPI_Status* status) {
        Entry* entry = active_request(handle);
        MPI_Comm comm = entry ? entry->comm : MPI_COMM_NULL;
        int code = attempt(comm, [&] { report(entry, status); });
        if (Blocks == Blocking::look) {
            return code;
        }
        if (entry && entry->ops && entry->ops->is_persistent) {
            entry->ops->is_active = false;
        } else if (entry) {
            const std::unique_ptr<RequestOps> ops = active_instance->requests.remove(*entry);
            handle = MPI_REQUEST_NULL;
            code = std::max(code, attempt(comm, [&] { ops ? ops->release() : void(); }));
        }
        return code;
    }

    template <typename Work> int attempt(MPI_Comm comm, Work work) {
        try {
            work();
            return MPI_SUCCESS;
        } catch (const Error& error) {
            failure_ = failure_.value_or(Error{error.code, error.text, comm});
            return error.code;
        }
    }

    std::optional<Error> failure_;
};

bool is_complete(MPI_Request handle) {
    const Entry* entry = active_request(handle);
    return entry && entry->complete;
}

/// Gives a request for which `holds`, or null. A long array is searched in a circle from the last
/// find, so a loop that takes its requests one by one does not pass the finished ones again and
/// again.
template <typename Holds> MPI_Request* search(std::span<MPI_Request> requests, Holds holds) {
    const bool is_long = requests.size() > 64;
    const bool goes_on =
        turn.index < requests.size() && (is_long || requests[turn.index] == turn.request);
    const size_t start = goes_on ? turn.index : 0;
    for (const std::span<MPI_Request> part : {requests.subspan(start), requests.first(start)}) {
        if (const auto found = std::ranges::find_if(part, holds); found != part.end()) {
            turn.index = is_long ? &*found - requests.data() : turn.index;
            return &*found;
        }
    }
    return nullptr;
}

/// A request that is always complete must not hide those after it.
void pass_turn(std::span<MPI_Request> requests, size_t found) {
    const auto next = std::ranges::find_if(
        requests.subspan(found + 1), [](MPI_Request each) { return each != MPI_REQUEST_NULL; });
    const size_t index = std::to_address(next) - requests.data();
    turn = index < requests.size() ? Turn{index, *next} : Turn{};
}

const Request* any_active(std::span<MPI_Request> requests) {
    const MPI_Request* found = search(requests, active_request);
    return found ? request_of(*found) : nullptr;
}

template <Blocking Blocks> [[gnu::always_inline]] inline bool await_one(const Entry* entry) {
    if (entry && Blocks == Blocking::yes) {
        instance().engine.progress.wait_for(*entry);
    }
    return !entry || entry->complete ||
           instance().engine.progress.test([&] { return entry->complete; }, entry);
}

/// Returns whether it was a persistent collective that has succeeded.
[[gnu::always_inline]] inline bool end_replay(const Entry* entry, MPI_Status* status) {
    if (!entry || !entry->ops || entry->ops->kind != RequestOps::Kind::collective ||
        !entry->ops->is_persistent || !entry->complete || entry->error != MPI_SUCCESS) {
        return false;
    }
    set_status(status, empty_envelope, 0);
    entry->ops->is_active = false;
    return true;
}

template <Blocking Blocks> void complete_one(MPI_Request* request, int* flag, MPI_Status* status) {
    instance().engine.progress.poll_now_and_then();
    const Entry* entry = active_request(REQUIRED(request));
    if (Blocks == Blocking::yes && end_replay(entry, status)) {
        return;
    }
    REQUIRED(flag) = await_one<Blocks>(entry);
    if (*flag) {
        Completions<Blocks> completions;
        completions.end(*request, status);
        completions.raise();
    }
}

template <Blocking Blocks>
void complete_any(int count, MPI_Request* array, int* index, int* flag, MPI_Status* status) {
    instance().engine.progress.poll_now_and_then();
    const auto requests = requests_of(count, array);
    REQUIRED(index) = MPI_UNDEFINED;
    const Request* first = any_active(requests);
    REQUIRED(flag) = !first;
    if (*flag) {
        report(nullptr, status);
        return;
    }
    MPI_Request* found = nullptr;
    *flag =
        await<Blocks>([&] { return (found = search(requests, is_complete)) != nullptr; }, *first);
    if (*flag) {
        *index = static_cast<int>(found - requests.data());
        pass_turn(requests, *index);
        Completions<Blocks> completions;
        completions.end(*found, status);
        completions.raise();
    }
}

/// Waits for the plain messages at the start of the array, and ends each as soon as it has
/// succeeded. Returns how many those were.
size_t end_plain_messages(std::span<MPI_Request> requests, MPI_Status* statuses) {
    Instance& state = instance();
    for (size_t index = 0; index < requests.size(); index++) {
        Entry* entry = state.requests.handles.find(requests[index]);
        if (!entry || entry->ops) [[unlikely]] {
            return index;
        }
        state.engine.progress.wait_for(*entry);
        if (entry->error != MPI_SUCCESS) [[unlikely]] {
            return index;
        }
        end_plain_message(*entry, requests[index], status_at(statuses, index));
    }
    return requests.size();
}

template <Blocking Blocks>
void complete_all(int count, MPI_Request* array, int* flag, MPI_Status* statuses) {
    instance().engine.progress.poll_now_and_then();
    const auto requests = requests_of(count, array);
    const size_t ended = Blocks == Blocking::yes ? end_plain_messages(requests, statuses) : 0;
    REQUIRED(flag) = 1;
    if constexpr (Blocks == Blocking::yes) {
        std::ranges::for_each(requests.subspan(ended),
                              [](MPI_Request each) { await_one<Blocks>(active_request(each)); });
    } else {
        *flag = !search(requests,
                        [](MPI_Request each) { return !await_one<Blocks>(active_request(each)); });
    }
    if (*flag) {
        Completions<Blocks> completions;
        for (size_t index = ended; index < requests.size(); index++) {
            completions.end(requests[index], statuses, index);
        }
        completions.raise(MPI_ERR_IN_STATUS);
    }
}

template <Blocking Blocks>
void complete_some(int count, MPI_Request* array, int* outcount, int* indices,
                   MPI_Status* statuses) {
    instance().engine.progress.poll_now_and_then();
    const auto requests = requests_of(count, array);
    REQUIRED(outcount) = MPI_UNDEFINED;
    const Request* first = any_active(requests);
    if (!first) {
        return;
    }
    required(indices, "the array of indices");
    await<Blocks>([&] { return search(requests, is_complete) != nullptr; }, *first);
    instance().engine.progress.catch_up();
    *outcount = 0;
    Completions<Blocks> completions;
    for (size_t index = 0; index < requests.size(); index++) {
        if (is_complete(requests[index])) {
            indices[*outcount] = static_cast<int>(index);
            completions.end(requests[index], statuses, (*outcount)++);
        }
    }
    completions.raise(MPI_ERR_IN_STATUS);
}

void MPI_Wait(MPI_Request* request, MPI_Status* status) {
    int flag = 0;
    complete_one<Blocking::yes>(request, &flag, status);
}

void MPI_Test(MPI_Request* request, int* flag, MPI_Status* status) {
    complete_one<Blocking::no>(request, flag, status);
}

void MPI_Waitany(int count, MPI_Request* requests, int* index, MPI_Status* status) {
    int flag = 0;
    complete_any<Blocking::yes>(count, requests, index, &flag, status);
}

void MPI_Testany(int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status) {
    complete_any<Blocking::no>(count, requests, index, flag, status);
}

void MPI_Waitall(int count, MPI_Request* requests, MPI_Status* statuses) {
    int flag = 0;
    complete_all<Blocking::yes>(count, requests, &flag, statuses);
}

void MPI_Testall(int count, MPI_Request* requests, int* flag, MPI_Status* statuses) {
    complete_all<Blocking::no>(count, requests, flag, statuses);
}

void MPI_Waitsome(int incount, MPI_Request* requests, int* outcount, int* indices,
                  MPI_Status* statuses) {
    complete_some<Blocking::yes>(incount, requests, outcount, indices, statuses);
}

void MPI_Testsome(int incount, MPI_Request* requests, int* outcount, int* indices,
                  MPI_Status* statuses) {
    complete_some<Blocking::no>(incount, requests, outcount, indices, statuses);
}

void MPI_Request_get_status(MPI_Request request, int* flag, MPI_Status* status) {
    complete_one<Blocking::look>(&request, flag, status);
}

void MPI_Request_get_status_any(int count, const MPI_Request* requests, int* index, int* flag,
                                MPI_Status* status) {
    complete_any<Blocking::look>(count, const_cast<MPI_Request*>(requests), index, flag, status);
}

void MPI_Request_get_status_all(int count, const MPI_Request* requests, int* flag,
                                MPI_Status* statuses) {
    complete_all<Blocking::look>(count, const_cast<MPI_Request*>(requests), flag, statuses);
}

void MPI_Request_get_status_some(int incount, const MPI_Request* requests, int* outcount,
                                 int* indices, MPI_Status* statuses) {
    complete_some<Blocking::look>(incount, const_cast<MPI_Request*>(requests), outcount, indices,
                                  statuses);
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/wait_test.inc"
