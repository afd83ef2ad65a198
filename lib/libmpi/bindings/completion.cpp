// The Wait and Test families. Each pair is one function, told whether to block.
#include "libmpi/bindings/messages.h"

namespace barempi::mpi {
namespace {

enum class Patience { wait, test };

/// Where this thread's last `search` ended, and in which array.
constinit thread_local size_t last_find = 0;
constinit thread_local const MPI_Request* last_searched = nullptr;

template <Patience How, typename Done> bool await(Done done, const Operation& subject) {
    if constexpr (How == Patience::wait) {
        runtime().engine.wait(done, &subject.request);
        return true;
    } else {
        return runtime().engine.test(done, &subject.request);
    }
}

/// Null for MPI_REQUEST_NULL, and for a persistent request that has not been started.
[[gnu::always_inline]] inline Operations::Entry* active_operation(MPI_Request handle) {
    Operations::Entry* operation = operation_of(handle);
    return operation && operation->is_active() ? operation : nullptr;
}

std::span<MPI_Request> requests_of(int count, MPI_Request* array_of_requests) {
    return ARRAY(array_of_requests, checked_count(count));
}

/// Throws the request's error.
void report(const Operation* operation, MPI_Status* status) {
    if (!operation) {
        set_status(status, empty_envelope, 0);
        if (status != MPI_STATUS_IGNORE) {
            status->MPI_ERROR = MPI_SUCCESS;
        }
    } else if (operation->task) {
        operation->task->report(operation->request, status);
    } else {
        report_message(operation->request, status);
    }
}

/// Ends complete requests, and remembers the first that failed.
class Retirement {
  public:
    /// An error is raised on the communicator of its request, which this stores in `blamed`.
    explicit Retirement(MPI_Comm& blamed) : blamed_(blamed) {}

    /// Returns the request's error code.
    [[gnu::always_inline]] int retire(MPI_Request& handle, MPI_Status* status) {
        Operations::Entry* operation = operation_of(handle);
        if (!operation || operation->task || operation->request.truncated()) [[unlikely]] {
            return retire_slowly(handle, status);
        }
        report_message(operation->request, status);
        active_runtime->operations.remove(*operation);
        handle = MPI_REQUEST_NULL;
        return MPI_SUCCESS;
    }

    /// For a call with an array of statuses. They get error codes only if one request has failed.
    [[gnu::always_inline]] void retire(MPI_Request& handle, MPI_Status* statuses, size_t index) {
        const bool had_failed = failure_.has_value();
        const int code =
            retire(handle, statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[index]);
        if (failure_ && statuses != MPI_STATUSES_IGNORE) [[unlikely]] {
            for (size_t earlier = had_failed ? index : 0; earlier < index; earlier++) {
                statuses[earlier].MPI_ERROR = MPI_SUCCESS;
            }
            statuses[index].MPI_ERROR = code;
        }
    }

    void raise(std::optional<int> code = std::nullopt) const {
        if (failure_) [[unlikely]] {
            fail(code.value_or(failure_->code), "%s", failure_->text.data());
        }
    }

  private:
    [[gnu::noinline]] int retire_slowly(MPI_Request& handle, MPI_Status* status) {
        Operations::Entry* operation = active_operation(handle);
        MPI_Comm comm = operation ? operation->request.comm : MPI_COMM_WORLD;
        int code = attempt(comm, [&] { report(operation, status); });
        if (operation && operation->task && operation->task->start) {
            operation->task->is_active = false;
        } else if (operation) {
            const std::unique_ptr<Task> task = std::move(operation->task);
            active_runtime->remove(*operation);
            handle = MPI_REQUEST_NULL;
            code = std::max(code, attempt(comm, [&] { task ? task->release() : void(); }));
        }
        return code;
    }

    template <typename Work> int attempt(MPI_Comm comm, Work work) {
        try {
            work();
            return MPI_SUCCESS;
        } catch (const Error& error) {
            if (!failure_) {
                failure_ = error;
                blamed_ = comm;
            }
            return error.code;
        }
    }

    MPI_Comm& blamed_;
    std::optional<Error> failure_;
};

bool is_complete(MPI_Request handle) {
    const Operations::Entry* operation = active_operation(handle);
    return operation && operation->request.complete;
}

/// A request for which `holds`, or null. An array is searched in a circle from the last find, so a
/// loop that takes its requests one by one does not pass the finished ones again and again.
template <typename Holds> MPI_Request* search(std::span<MPI_Request> requests, Holds holds) {
    constexpr size_t longest_from_start = 64;
    const bool is_same = std::exchange(last_searched, requests.data()) == requests.data();
    size_t& start = last_find;
    start =
        start < requests.size() && (is_same || requests.size() > longest_from_start) ? start : 0;
    for (const std::span<MPI_Request> part : {requests.subspan(start), requests.first(start)}) {
        if (const auto found = std::ranges::find_if(part, holds); found != part.end()) {
            start = &*found - requests.data();
            return &*found;
        }
    }
    return nullptr;
}

const Operation* any_active(std::span<MPI_Request> requests) {
    const MPI_Request* found = search(requests, active_operation);
    return found ? operation_of(*found) : nullptr;
}

template <Patience How> [[gnu::always_inline]] inline bool await_one(MPI_Request handle) {
    const Operations::Entry* operation = active_operation(handle);
    if (operation && How == Patience::wait) {
        runtime().engine.wait_for(operation->request);
    }
    return !operation || operation->request.complete ||
           runtime().engine.test([&] { return operation->request.complete; }, &operation->request);
}

/// A program may poll with any of these calls, even if it always finds a request complete.
template <typename Body>
[[gnu::always_inline]] inline int polling(const char* function, const MPI_Comm& blamed, Body body) {
    return guarded(function, blamed, [&] {
        runtime().engine.progress_now_and_then();
        body();
    });
}

template <Patience How>
int one(const char* function, MPI_Request* request, int* flag, MPI_Status* status) {
    MPI_Comm blamed = MPI_COMM_WORLD;
    return polling(function, blamed, [&] {
        REQUIRED(flag) = await_one<How>(REQUIRED(request));
        if (*flag) {
            Retirement retirement(blamed);
            retirement.retire(*request, status);
            retirement.raise();
        }
    });
}

template <Patience How>
int any(const char* function, int count, MPI_Request* array, int* index, int* flag,
        MPI_Status* status) {
    MPI_Comm blamed = MPI_COMM_WORLD;
    return polling(function, blamed, [&] {
        const auto requests = requests_of(count, array);
        REQUIRED(index) = MPI_UNDEFINED;
        const Operation* first = any_active(requests);
        REQUIRED(flag) = !first;
        if (*flag) {
            report(nullptr, status);
            return;
        }
        MPI_Request* found = nullptr;
        *flag =
            await<How>([&] { return (found = search(requests, is_complete)) != nullptr; }, *first);
        if (*flag) {
            *index = static_cast<int>(found - requests.data());
            last_find++; // A request that is always complete must not hide those after it.
            Retirement retirement(blamed);
            retirement.retire(*found, status);
            retirement.raise();
        }
    });
}

template <Patience How>
int all(const char* function, int count, MPI_Request* array, int* flag, MPI_Status* statuses) {
    MPI_Comm blamed = MPI_COMM_WORLD;
    return polling(function, blamed, [&] {
        const auto requests = requests_of(count, array);
        REQUIRED(flag) = 1;
        if constexpr (How == Patience::wait) {
            std::ranges::for_each(requests, [](MPI_Request each) { await_one<How>(each); });
        } else {
            *flag = !search(requests, [](MPI_Request each) { return !await_one<How>(each); });
        }
        if (*flag) {
            Retirement retirement(blamed);
            for (size_t index = 0; index < requests.size(); index++) {
                retirement.retire(requests[index], statuses, index);
            }
            retirement.raise(MPI_ERR_IN_STATUS);
        }
    });
}

template <Patience How>
int some(const char* function, int count, MPI_Request* array, int* outcount, int* indices,
         MPI_Status* statuses) {
    MPI_Comm blamed = MPI_COMM_WORLD;
    return polling(function, blamed, [&] {
        const auto requests = requests_of(count, array);
        REQUIRED(outcount) = MPI_UNDEFINED;
        const Operation* first = any_active(requests);
        if (!first) {
            return;
        }
        required(indices, "the array of indices");
        await<How>([&] { return search(requests, is_complete) != nullptr; }, *first);
        runtime().engine.catch_up();
        *outcount = 0;
        Retirement retirement(blamed);
        for (size_t index = 0; index < requests.size(); index++) {
            if (is_complete(requests[index])) {
                indices[*outcount] = static_cast<int>(index);
                retirement.retire(requests[index], statuses, (*outcount)++);
            }
        }
        retirement.raise(MPI_ERR_IN_STATUS);
    });
}

} // namespace
} // namespace barempi::mpi

using namespace barempi::mpi;

BAREMPI_DEFINE(int, Wait, (MPI_Request * request, MPI_Status* status)) {
    int flag = 0;
    return one<Patience::wait>(__func__, request, &flag, status);
}

BAREMPI_DEFINE(int, Test, (MPI_Request * request, int* flag, MPI_Status* status)) {
    return one<Patience::test>(__func__, request, flag, status);
}

BAREMPI_DEFINE(int, Waitany, (int count, MPI_Request* requests, int* index, MPI_Status* status)) {
    int flag = 0;
    return any<Patience::wait>(__func__, count, requests, index, &flag, status);
}

BAREMPI_DEFINE(int, Testany,
               (int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status)) {
    return any<Patience::test>(__func__, count, requests, index, flag, status);
}

BAREMPI_DEFINE_FLAT(Waitall, (int count, MPI_Request* requests, MPI_Status* statuses)) {
    int flag = 0;
    return all<Patience::wait>(__func__, count, requests, &flag, statuses);
}

BAREMPI_DEFINE(int, Testall, (int count, MPI_Request* requests, int* flag, MPI_Status* statuses)) {
    return all<Patience::test>(__func__, count, requests, flag, statuses);
}

BAREMPI_DEFINE(int, Waitsome,
               (int incount, MPI_Request* requests, int* outcount, int* indices,
                MPI_Status* statuses)) {
    return some<Patience::wait>(__func__, incount, requests, outcount, indices, statuses);
}

BAREMPI_DEFINE(int, Testsome,
               (int incount, MPI_Request* requests, int* outcount, int* indices,
                MPI_Status* statuses)) {
    return some<Patience::test>(__func__, incount, requests, outcount, indices, statuses);
}

BAREMPI_DEFINE(int, Request_get_status, (MPI_Request request, int* flag, MPI_Status* status)) {
    return polling(__func__, MPI_COMM_WORLD, [&] {
        REQUIRED(flag) = await_one<Patience::test>(request);
        if (*flag) {
            report(active_operation(request), status);
        }
    });
}
