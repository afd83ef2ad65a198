// The Wait and Test families. Each pair is one function, told whether to block.
#include "libmpi/bindings/binding.h"

namespace barempi::mpi {
namespace {

enum class Patience { wait, test };

constexpr Envelope empty_envelope{0, MPI_ANY_SOURCE, MPI_ANY_TAG};

template <Patience How, typename Done> bool await(Done done) {
    if constexpr (How == Patience::wait) {
        runtime().engine.wait(done);
        return true;
    } else {
        return runtime().engine.test(done);
    }
}

/// Null for MPI_REQUEST_NULL.
Operations::Entry* operation_of(MPI_Request handle) {
    Operations::Entry* operation = runtime().operations.find(handle);
    if (!operation && handle != MPI_REQUEST_NULL) [[unlikely]] {
        fail(MPI_ERR_REQUEST, "a request is not one, or has been completed already");
    }
    return operation;
}

std::span<MPI_Request> requests_of(int count, MPI_Request* requests) {
    return {count > 0 ? &required(requests, "the array of requests") : requests,
            checked_count(count)};
}

void report(const Operation* operation, MPI_Status* status) {
    if (operation && operation->is_receive) {
        set_status(status, operation->request.envelope, operation->request.received());
    } else {
        set_status(status, empty_envelope, 0);
    }
    if (!operation && status != MPI_STATUS_IGNORE) {
        status->MPI_ERROR = MPI_SUCCESS;
    }
}

/// Ends complete requests, and remembers the first that failed.
class Retirement {
  public:
    /// An error is raised on the communicator of its request, which this stores in `blamed`.
    explicit Retirement(MPI_Comm& blamed) : blamed_(blamed) {}

    void retire(MPI_Request& handle, MPI_Status* status) {
        Operations::Entry* operation = operation_of(handle);
        report(operation, status);
        last_failed_ = operation && operation->request.truncated();
        if (last_failed_ && !failed_) [[unlikely]] {
            failed_ = operation->request;
            blamed_ = operation->communicator->handle();
        }
        if (operation) {
            active_runtime->operations.remove(*operation);
            handle = MPI_REQUEST_NULL;
        }
    }

    /// For a call with an array of statuses. They get error codes only if one request has failed.
    void retire(MPI_Request& handle, MPI_Status* statuses, size_t index) {
        const bool had_failed = failed_.has_value();
        retire(handle, statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[index]);
        if (failed_ && statuses != MPI_STATUSES_IGNORE) [[unlikely]] {
            for (size_t earlier = had_failed ? index : 0; earlier < index; earlier++) {
                statuses[earlier].MPI_ERROR = MPI_SUCCESS;
            }
            statuses[index].MPI_ERROR = last_failed_ ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
        }
    }

    void raise_as(int code) const {
        if (failed_) [[unlikely]] {
            fail_for_truncation(*failed_, code);
        }
    }

  private:
    MPI_Comm& blamed_;
    std::optional<Request> failed_;
    bool last_failed_ = false;
};

bool is_complete(MPI_Request handle) {
    const Operations::Entry* operation = operation_of(handle);
    return operation && operation->request.complete;
}

bool all_null(std::span<const MPI_Request> requests) {
    return std::ranges::all_of(requests,
                               [](MPI_Request handle) { return handle == MPI_REQUEST_NULL; });
}

template <Patience How> bool await_one(MPI_Request handle) {
    const Operations::Entry* operation = operation_of(handle);
    return !operation || await<How>([&] { return operation->request.complete; });
}

template <Patience How>
int one(const char* function, MPI_Request* request, int* flag, MPI_Status* status) {
    MPI_Comm blamed = MPI_COMM_WORLD;
    return guarded(function, blamed, [&] {
        required(flag, "flag") = await_one<How>(required(request, "request"));
        if (*flag) {
            Retirement retirement(blamed);
            retirement.retire(*request, status);
            retirement.raise_as(MPI_ERR_TRUNCATE);
        }
    });
}

template <Patience How>
int any(const char* function, int count, MPI_Request* array, int* index, int* flag,
        MPI_Status* status) {
    MPI_Comm blamed = MPI_COMM_WORLD;
    return guarded(function, blamed, [&] {
        const auto requests = requests_of(count, array);
        required(index, "index") = MPI_UNDEFINED;
        required(flag, "flag") = all_null(requests);
        if (*flag) {
            report(nullptr, status);
            return;
        }
        auto found = requests.end();
        *flag = await<How>([&] {
            return (found = std::ranges::find_if(requests, is_complete)) != requests.end();
        });
        if (*flag) {
            *index = static_cast<int>(found - requests.begin());
            Retirement retirement(blamed);
            retirement.retire(*found, status);
            retirement.raise_as(MPI_ERR_TRUNCATE);
        }
    });
}

template <Patience How>
int all(const char* function, int count, MPI_Request* array, int* flag, MPI_Status* statuses) {
    MPI_Comm blamed = MPI_COMM_WORLD;
    return guarded(function, blamed, [&] {
        const auto requests = requests_of(count, array);
        required(flag, "flag") = std::ranges::all_of(requests, await_one<How>);
        if (*flag) {
            Retirement retirement(blamed);
            for (size_t index = 0; index < requests.size(); index++) {
                retirement.retire(requests[index], statuses, index);
            }
            retirement.raise_as(MPI_ERR_IN_STATUS);
        }
    });
}

template <Patience How>
int some(const char* function, int count, MPI_Request* array, int* outcount, int* indices,
         MPI_Status* statuses) {
    MPI_Comm blamed = MPI_COMM_WORLD;
    return guarded(function, blamed, [&] {
        const auto requests = requests_of(count, array);
        required(outcount, "outcount") = MPI_UNDEFINED;
        if (all_null(requests)) {
            return;
        }
        required(indices, "the array of indices");
        await<How>([&] { return std::ranges::any_of(requests, is_complete); });
        runtime().engine.catch_up();
        *outcount = 0;
        Retirement retirement(blamed);
        for (size_t index = 0; index < requests.size(); index++) {
            if (is_complete(requests[index])) {
                indices[*outcount] = static_cast<int>(index);
                retirement.retire(requests[index], statuses, (*outcount)++);
            }
        }
        retirement.raise_as(MPI_ERR_IN_STATUS);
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

BAREMPI_DEFINE(int, Waitall, (int count, MPI_Request* requests, MPI_Status* statuses)) {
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
    return guarded(__func__, MPI_COMM_WORLD, [&] {
        required(flag, "flag") = await_one<Patience::test>(request);
        if (*flag) {
            report(operation_of(request), status);
        }
    });
}

BAREMPI_DEFINE(int, Request_free, (MPI_Request * request)) {
    return guarded(__func__, MPI_COMM_WORLD, [&] {
        Operations::Entry* operation = operation_of(required(request, "request"));
        if (!operation) {
            fail(MPI_ERR_REQUEST, "the request is MPI_REQUEST_NULL");
        }
        runtime().adopt(*operation);
        *request = MPI_REQUEST_NULL;
    });
}
