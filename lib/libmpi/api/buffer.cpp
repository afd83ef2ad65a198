// The buffers for buffered sends: that of the process, and those of communicators and sessions.
#include "libmpi/api/arguments.h"

namespace barempi::mpi::api {
namespace {

/// In this file an owner is a communicator or a session, or null for the process.
const void* checked_owner(MPI_Comm comm) {
    return communicator_of(comm).handle;
}

const void* checked_owner(MPI_Session session) {
    owner_of(session);
    return session;
}

BufferedSends* find_buffer(const void* owner) {
    const auto found = instance().own_buffers.find(owner);
    return !owner                                  ? &instance().buffered
           : found != instance().own_buffers.end() ? &found->second
                                                   : nullptr;
}

void attach_buffer(const void* owner, void* buffer, MPI_Count size) {
    const MutableBytes bytes = buffer == MPI_BUFFER_AUTOMATIC
                                   ? MutableBytes(static_cast<std::byte*>(buffer), 0)
                                   : buffer_of(buffer, size, MPI_BYTE).bytes();
    if (owner) {
        instance().own_buffers.try_emplace(owner, instance().engine);
    }
    find_buffer(owner)->attach(bytes);
}

void detach_buffer(const void* owner, void* buffer_addr, CountRef size) {
    void*& address = required(static_cast<void**>(buffer_addr), "buffer_addr");
    size.check();
    const MutableBytes buffer =
        owner ? instance().detach_buffer(owner) : instance().buffered.detach();
    address = buffer.data();
    size.set(std::ssize(buffer));
}

void flush_buffer(const void* owner) {
    if (BufferedSends* buffer = find_buffer(owner)) {
        buffer->flush();
    }
}

void start_flush(const void* owner, MPI_Request* request) {
    MPI_Request& handle = REQUIRED(request);
    RequestTable::Entry& entry = instance().requests.add(
        std::make_unique<RequestOps>(RequestOps::Kind::composite), MPI_COMM_NULL);
    entry.complete = true;
    if (BufferedSends* buffer = find_buffer(owner)) {
        buffer->start_flush(entry);
    }
    handle = entry.handle();
}

void MPI_Buffer_attach(void* buffer, MPI_Count size) {
    attach_buffer(nullptr, buffer, size);
}

void MPI_Buffer_detach(void* buffer_addr, CountRef size) {
    detach_buffer(nullptr, buffer_addr, size);
}

void MPI_Buffer_flush() {
    flush_buffer(nullptr);
}

void MPI_Buffer_iflush(MPI_Request* request) {
    start_flush(nullptr, request);
}

void MPI_Comm_attach_buffer(MPI_Comm comm, void* buffer, MPI_Count size) {
    attach_buffer(checked_owner(comm), buffer, size);
}

void MPI_Comm_detach_buffer(MPI_Comm comm, void* buffer_addr, CountRef size) {
    detach_buffer(checked_owner(comm), buffer_addr, size);
}

void MPI_Comm_flush_buffer(MPI_Comm comm) {
    flush_buffer(checked_owner(comm));
}

void MPI_Comm_iflush_buffer(MPI_Comm comm, MPI_Request* request) {
    start_flush(checked_owner(comm), request);
}

void MPI_Session_attach_buffer(MPI_Session session, void* buffer, MPI_Count size) {
    attach_buffer(checked_owner(session), buffer, size);
}

void MPI_Session_detach_buffer(MPI_Session session, void* buffer_addr, CountRef size) {
    detach_buffer(checked_owner(session), buffer_addr, size);
}

void MPI_Session_flush_buffer(MPI_Session session) {
    flush_buffer(checked_owner(session));
}

void MPI_Session_iflush_buffer(MPI_Session session, MPI_Request* request) {
    start_flush(checked_owner(session), request);
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/buffer.inc"
