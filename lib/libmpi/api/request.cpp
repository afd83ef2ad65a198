// Starting, cancelling and freeing requests, and those that the program completes itself.
#include "libmpi/api/request.h"

#include "libmpi/api/collective.h"

namespace barempi::mpi::api {

class GeneralizedOps final : public RequestOps {
  public:
    explicit GeneralizedOps(GeneralizedCallbacks callbacks)
        : RequestOps(Kind::generalized), callbacks_(std::move(callbacks)) {}

    void report(const Request& /*request*/, MPI_Status* status) override {
        MPI_Status own{};
        set_status(&own, empty_envelope, 0);
        abi_.to_their_status(own);
        const int code = callbacks_.query(&own);
        abi_.to_our_status(own);
        if (status != MPI_STATUS_IGNORE) {
            own.MPI_ERROR = status->MPI_ERROR;
            *status = own;
        }
        check(code, "query");
    }

    void cancel(const Request& request) override {
        check(callbacks_.cancel(request.complete), "cancel");
    }
    void release() override { check(callbacks_.free(), "free"); }

  private:
    void check(int code, const char* name) const {
        if (code != MPI_SUCCESS) {
            fail(abi_.our_error(code), "the request's %s callback has returned %d", name, code);
        }
    }

    GeneralizedCallbacks callbacks_;
    const CallerAbi& abi_ = *caller_abi;
};

MPI_Request start_generalized(GeneralizedCallbacks callbacks) {
    auto ops = std::make_unique<GeneralizedOps>(std::move(callbacks));
    return instance().requests.add(std::move(ops), MPI_COMM_NULL).handle();
}

namespace {

RequestTable::Entry& existing(MPI_Request handle) {
    RequestTable::Entry* entry = request_of(handle);
    if (!entry) {
        fail(MPI_ERR_REQUEST, "the request is MPI_REQUEST_NULL");
    }
    return *entry;
}

RequestOps::Kind kind_of_request(const Request& request) {
    return request.ops ? request.ops->kind : RequestOps::Kind::message;
}

/// Such a request, once started, has to run to its end.
bool must_be_awaited(const Request& request) {
    return kind_of_request(request) == RequestOps::Kind::collective ||
           kind_of_request(request) == RequestOps::Kind::partitioned;
}

[[gnu::always_inline]] inline void start_persistent(MPI_Request handle) {
    RequestTable::Entry& entry = existing(handle);
    blaming(entry.comm, [&] {
        if (entry.is_active()) {
            fail(MPI_ERR_REQUEST, entry.ops && entry.ops->is_persistent
                                      ? "the request has been started already, and not completed"
                                      : "the request is not persistent");
        }
        if (entry.ops->kind == RequestOps::Kind::collective) {
            static_cast<CollectiveOps*>(entry.ops)->start(entry); // It is inline.
        } else {
            entry.ops->start(entry);
        }
        entry.ops->is_active = true;
    });
}

void MPI_Start(MPI_Request* request) {
    start_persistent(REQUIRED(request));
}

void MPI_Startall(int count, MPI_Request* array_of_requests) {
    std::ranges::for_each(ARRAY(array_of_requests, checked_count(count)), start_persistent);
}

void MPI_Cancel(MPI_Request* request) {
    RequestTable::Entry& entry = existing(REQUIRED(request));
    if (!entry.is_active() || must_be_awaited(entry)) {
        fail(MPI_ERR_REQUEST, "the request is inactive, or is a collective's or a partitioned one");
    }
    kind_of_request(entry) == RequestOps::Kind::message ? instance().engine.cancel(entry)
                                                        : entry.ops->cancel(entry);
}

void MPI_Request_free(MPI_Request* request) {
    RequestTable::Entry& entry = existing(REQUIRED(request));
    const RequestOps::Kind kind = kind_of_request(entry);
    if (must_be_awaited(entry) && entry.is_active() && !entry.complete) {
        fail(MPI_ERR_REQUEST, "a collective's or a partitioned request cannot be freed while it is "
                              "under way; wait for it");
    }
    *request = MPI_REQUEST_NULL;
    if (entry.ops && (entry.complete || !entry.is_active())) {
        instance().requests.remove(entry)->release();
    } else if (kind == RequestOps::Kind::generalized) {
        entry.ops->is_abandoned = true;
    } else {
        instance().requests.adopt(entry);
    }
}

void MPI_Grequest_start(MPI_Grequest_query_function* query_fn, MPI_Grequest_free_function* free_fn,
                        MPI_Grequest_cancel_function* cancel_fn, void* extra_state,
                        MPI_Request* request) {
    MPI_Request& handle = REQUIRED(request);
    handle = start_generalized({
        [=](MPI_Status* status) { return query_fn ? query_fn(extra_state, status) : 0; },
        [=] { return free_fn ? free_fn(extra_state) : 0; },
        [=](bool complete) { return cancel_fn ? cancel_fn(extra_state, complete) : 0; },
    });
}

/// This is the one call that takes a request that the program has freed.
void MPI_Grequest_complete(MPI_Request request) {
    RequestTable::Entry* entry = instance().requests.handles.find(request);
    if (!entry || kind_of_request(*entry) != RequestOps::Kind::generalized) {
        fail(MPI_ERR_REQUEST, "the request is not a generalized one that is under way");
    }
    entry->complete = true;
    if (entry->ops->is_abandoned) {
        instance().requests.remove(*entry)->release();
    }
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/request.inc"
