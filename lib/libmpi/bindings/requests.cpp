// Starting, cancelling and freeing requests, and those that the program completes itself.
#include "libmpi/bindings/requests.h"

#include "libmpi/bindings/messages.h"

namespace barempi::mpi {
namespace {

Operations::Entry& existing(MPI_Request handle) {
    Operations::Entry* operation = operation_of(handle);
    if (!operation) {
        fail(MPI_ERR_REQUEST, "the request is MPI_REQUEST_NULL");
    }
    return *operation;
}

Task::Kind task_kind_of(const Operation& operation) {
    return operation.task ? operation.task->kind : Task::Kind::message;
}

void start(MPI_Request handle, MPI_Comm& blamed) {
    Operation& operation = existing(handle);
    blamed = operation.request.comm;
    if (operation.is_active()) {
        fail(MPI_ERR_REQUEST, "the request is not persistent, or is active already");
    }
    operation.task->start(operation.request);
    operation.request.comm = blamed;
    operation.task->is_active = true;
}

void release(Operations::Entry& operation) {
    const std::unique_ptr<Task> task = std::move(operation.task);
    runtime().remove(operation);
    task->release();
}

class Generalized final : public Task {
  public:
    explicit Generalized(GeneralizedCallbacks callbacks) : callbacks_(std::move(callbacks)) {
        kind = Kind::generalized;
    }

    void report(const Request& /*request*/, MPI_Status* status) override {
        MPI_Status own{};
        set_status(&own, empty_envelope, 0);
        const int code = callbacks_.query(&own);
        if (status != MPI_STATUS_IGNORE) {
            own.MPI_ERROR = status->MPI_ERROR;
            *status = own;
        }
        check(code, "query");
    }

    void cancel(Request& request) override { check(callbacks_.cancel(request.complete), "cancel"); }
    void release() override { check(callbacks_.free(), "free"); }

  private:
    static void check(int code, const char* name) {
        if (code != MPI_SUCCESS) {
            fail(code, "the request's %s callback has returned %d", name, code);
        }
    }

    GeneralizedCallbacks callbacks_;
};

} // namespace

Operations::Entry& new_request(std::unique_ptr<Task> task, MPI_Comm comm) {
    Operations::Entry& operation = runtime().operations.add();
    operation.request = {.envelope = empty_envelope, .comm = comm};
    operation.task = std::move(task);
    return operation;
}

MPI_Request start_generalized(GeneralizedCallbacks callbacks) {
    return new_request(std::make_unique<Generalized>(std::move(callbacks)), MPI_COMM_WORLD)
        .handle();
}

} // namespace barempi::mpi

using namespace barempi::mpi;

BAREMPI_DEFINE(int, Start, (MPI_Request * request)) {
    MPI_Comm blamed = MPI_COMM_WORLD;
    return guarded(__func__, blamed, [&] { start(REQUIRED(request), blamed); });
}

BAREMPI_DEFINE(int, Startall, (int count, MPI_Request* array_of_requests)) {
    MPI_Comm blamed = MPI_COMM_WORLD;
    return guarded(__func__, blamed, [&] {
        for (MPI_Request handle : ARRAY(array_of_requests, checked_count(count))) {
            start(handle, blamed);
        }
    });
}

BAREMPI_DEFINE(int, Cancel, (MPI_Request * request)) {
    return guarded(__func__, [&] {
        Operation& operation = existing(REQUIRED(request));
        if (!operation.is_active() || task_kind_of(operation) == Task::Kind::collective) {
            fail(MPI_ERR_REQUEST, "the request is inactive, or is a collective's");
        }
        operation.task ? operation.task->cancel(operation.request)
                       : runtime().engine.cancel(operation.request);
    });
}

BAREMPI_DEFINE(int, Request_free, (MPI_Request * request)) {
    return guarded(__func__, [&] {
        Operations::Entry& operation = existing(REQUIRED(request));
        const Task::Kind kind = task_kind_of(operation);
        if (kind == Task::Kind::collective && !operation.request.complete) {
            fail(MPI_ERR_REQUEST, "a collective's request cannot be freed; wait for it");
        }
        *request = MPI_REQUEST_NULL;
        if (operation.task && (operation.request.complete || !operation.is_active())) {
            release(operation);
        } else if (kind == Task::Kind::generalized) {
            operation.task->is_abandoned = true;
        } else {
            runtime().adopt(operation);
        }
    });
}

BAREMPI_DEFINE(int, Grequest_start,
               (MPI_Grequest_query_function * query_fn, MPI_Grequest_free_function* free_fn,
                MPI_Grequest_cancel_function* cancel_fn, void* extra_state, MPI_Request* request)) {
    return guarded(__func__, [&] {
        MPI_Request& handle = REQUIRED(request);
        handle = start_generalized({
            [=](MPI_Status* status) { return query_fn ? query_fn(extra_state, status) : 0; },
            [=] { return free_fn ? free_fn(extra_state) : 0; },
            [=](bool complete) { return cancel_fn ? cancel_fn(extra_state, complete) : 0; },
        });
    });
}

BAREMPI_DEFINE(int, Grequest_complete, (MPI_Request request)) {
    return guarded(__func__, [&] {
        // This is the one call that takes a request that the program has freed.
        Operations::Entry* operation = runtime().operations.find(request);
        if (!operation || task_kind_of(*operation) != Task::Kind::generalized) {
            fail(MPI_ERR_REQUEST, "the request is not a generalized one that is under way");
        }
        operation->request.complete = true;
        if (operation->task->is_abandoned) {
            release(*operation);
        }
    });
}
