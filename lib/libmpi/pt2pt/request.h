// The one type of request: for sends and receives, collectives, one-sided calls, files, and those
// that a program completes itself. It may live on a stack, or in the RequestTable.
#pragma once

#include "libbase/list.h"
#include "libmpi/datatype/buffer.h"
#include "libmpi/pt2pt/envelope.h"
#include "libplatform/copy.h"

namespace barempi::mpi {

struct Peer;
struct Request;

/// What a request does beyond a plain send or receive of contiguous data.
class RequestOps {
  public:
    /// A `composite` one is complete when some others are.
    enum class Kind : uint8_t { message, composite, collective, partitioned, generalized };

    explicit RequestOps(Kind of = Kind::message) : kind(of) {}
    RequestOps(const RequestOps&) = delete;
    RequestOps& operator=(const RequestOps&) = delete;
    virtual ~RequestOps() = default;

    /// Progress calls this when a message has been sent or received.
    virtual void on_complete(const Request& /*request*/) noexcept {}
    /// Progress offers a receive its message where that lies, in the sender's memory. If this
    /// returns true, the receive has used it there, and its buffer is left alone.
    virtual bool use_in_place(const Request& /*receive*/, const std::byte* /*data*/) noexcept {
        return false;
    }

    /// MPI_Start calls this for a persistent request.
    virtual void start(Request& /*request*/) {}
    /// MPI_Cancel calls this for a request that is no single message.
    virtual void cancel(const Request& /*request*/) {}
    /// Fills the status of the complete request, and throws its error if it has one.
    virtual void report(const Request& request, MPI_Status* status);
    /// This is called once the request has been freed. It may throw.
    virtual void release() {}

    const Kind kind;
    Buffer with_gaps{};         ///< If this has a layout, it stands for the request's `data`.
    bool is_persistent = false; ///< It becomes inactive instead of ending.
    bool is_active = true;
    bool is_abandoned = false; ///< The program has freed it, so whoever completes it must end it.
};

/// For a message whose data may have gaps.
class LayoutOps : public RequestOps {
  public:
    /// Keeps the datatype, which the program may free.
    void set(const Buffer& buffer) {
        with_gaps = buffer;
        type_ = buffer.layout ? buffer.layout->shared_from_this() : nullptr;
    }
    bool use_in_place(const Request& receive, const std::byte* data) noexcept override;

  private:
    DatatypePointer type_;
};

struct Request {
    enum class Stage : uint8_t {
        idle,       ///< No queue has had it.
        queued,     ///< It is a posted receive, or a send that has had no room yet.
        rts_sent,   ///< It is a send that awaits CTS or FIN.
        cancelling, ///< It is such a send, whose receiver has been asked to withdraw the RTS.
        streaming,  ///< It has matched, and its data is on its way.
    };

    /// What a wait report says that a wait for it is about.
    enum class Subject : uint8_t { message, window, lock, partition };

    static constexpr bool has_wildcards = true;

    Envelope envelope; ///< Once a receive has matched, this is the message's.
    bool complete = false;
    bool is_receive = false;
    bool cancelled = false;
    uint8_t error = MPI_SUCCESS; ///< The class of the error that it has completed with.
    bool synchronous = false;
    Stage stage = Stage::idle;
    Subject subject = Subject::message;
    std::byte* data = nullptr;
    size_t capacity = 0;           ///< The size of the buffer.
    Peer* peer = nullptr;          ///< Null for a receive from any source.
    MPI_Comm comm = MPI_COMM_NULL; ///< Its error goes to the handler of this.
    RequestOps* ops = nullptr;     ///< Null for a plain send or receive.
    size_t message_size = 0;       ///< The size of the message that a receive has matched.
    size_t moved = 0;              ///< How many bytes have been streamed.
    uint64_t age = 0;              ///< Orders the posted receives.
    uint64_t remote_receive = 0;   ///< The request that a streaming send sends to.
    ListHook<Request> hook{};

    void match(const Envelope& message, size_t size) {
        envelope = message;
        message_size = size;
        if (size > capacity) [[unlikely]] {
            error = MPI_ERR_TRUNCATE;
        }
    }
    size_t received() const { return message_size < capacity ? message_size : capacity; }

    bool has_gaps() const { return ops && ops->with_gaps.layout; }
    /// These two copy a piece of the message, from its byte `first` on.
    void copy_out(MutableBytes piece, size_t first) const {
        has_gaps() ? ops->with_gaps.pack(piece, first)
                   : sys::copy(piece.data(), data + first, piece.size());
    }
    void copy_in(Bytes piece, size_t first) const {
        has_gaps() ? ops->with_gaps.unpack(piece, first)
                   : sys::copy(data + first, piece.data(), piece.size());
    }

    void finish() {
        complete = true;
        if (ops) [[unlikely]] {
            ops->on_complete(*this);
        }
    }
    void finish_as_cancelled() { complete = cancelled = true; }
    /// For a send that was over at once. It sets only what is read of a complete request.
    void finish_as_sent() {
        complete = true;
        is_receive = cancelled = false;
        error = MPI_SUCCESS;
        message_size = 0;
    }
};

using RequestQueue = List<Request, &Request::hook>;

} // namespace barempi::mpi
