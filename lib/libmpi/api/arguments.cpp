#include "libmpi/api/arguments.h"

#include "libmpi/api/section.h"

namespace barempi::mpi::api {

int checked_root(const Communicator& communicator, int root) {
    const bool is_special = communicator.is_inter() && (root == MPI_ROOT || root == MPI_PROC_NULL);
    if (!communicator.has_partner(root) && !is_special) {
        fail(MPI_ERR_ROOT, "the root %d is not among the communicator's %d ranks", root,
             communicator.partner_count());
    }
    return root;
}

Communicator& other_communicator(MPI_Comm comm) {
    Communicator* found =
        comm == MPI_COMM_SELF ? instance().comm_self.get() : instance().communicators.find(comm);
    if (!found) {
        fail(MPI_ERR_COMM, comm == MPI_COMM_NULL
                               ? "the communicator is MPI_COMM_NULL"
                               : "the communicator is not one, or has been freed");
    }
    return *found;
}

CommunicatorOwner& owner_of(MPI_File fh) {
    CommunicatorOwner* file = instance().files.find(fh);
    if (!file) {
        fail(MPI_ERR_FILE, "the file handle is not one, or has been closed");
    }
    return *file;
}

Communicator& intracommunicator_of(MPI_Comm comm) {
    Communicator& communicator = communicator_of(comm);
    if (communicator.is_inter()) {
        fail(MPI_ERR_COMM, "the communicator is an intercommunicator");
    }
    return communicator;
}

Communicator& intercommunicator_of(MPI_Comm comm) {
    Communicator& communicator = communicator_of(comm);
    if (!communicator.is_inter()) {
        fail(MPI_ERR_COMM, "the communicator is not an intercommunicator");
    }
    return communicator;
}

Session& owner_of(MPI_Session session) {
    Session* found = created_instance ? created_instance->sessions.find(session) : nullptr;
    if (!found) {
        fail(MPI_ERR_SESSION, session == MPI_SESSION_NULL
                                  ? "the session is MPI_SESSION_NULL"
                                  : "the session is not one, or has been finalized");
    }
    return *found;
}

const PublishedGroup& group_of(MPI_Group group) {
    static const PublishedGroup& empty = *new PublishedGroup;
    const PublishedGroup* found = group == MPI_GROUP_EMPTY ? &empty : instance().groups.find(group);
    if (!found) {
        fail(MPI_ERR_GROUP, group == MPI_GROUP_NULL ? "the group is MPI_GROUP_NULL"
                                                    : "the group is not one, or has been freed");
    }
    return *found;
}

MPI_Group publish(Group group, MPI_Session session) {
    return group.empty() ? MPI_GROUP_EMPTY
                         : instance().groups.add(std::make_shared<PublishedGroup>(
                               PublishedGroup{std::move(group), session}));
}

Datatype& datatype_of(MPI_Datatype handle) {
    Datatype* found = find_predefined(handle);
    found = found ? found : instance().datatypes.find(handle);
    if (!found) {
        fail(MPI_ERR_TYPE, handle == MPI_DATATYPE_NULL
                               ? "the datatype is MPI_DATATYPE_NULL"
                               : "the datatype is not one, or has been freed");
    }
    return *found;
}

const Datatype& committed_datatype_of(MPI_Datatype handle) {
    const Datatype& type = datatype_of(handle);
    if (!type.is_committed) {
        fail(MPI_ERR_TYPE, "the datatype is not committed; call MPI_Type_commit first");
    }
    return type;
}

Buffer checked_buffer(const void* base, size_t count, const Datatype& type, int64_t displacement) {
    if (type.size > 0 && count > largest_message / type.size) {
        fail(MPI_ERR_COUNT,
             "%zu elements of %ld bytes are more than 16 GiB, the limit for a message", count,
             type.size);
    }
    if (Section* section = Section::at(base)) [[unlikely]] {
        return section->part(Buffer::of(pointer_to(displacement), count, type));
    }
    const Buffer buffer = Buffer::of(pointer_to(address_of(base) + displacement), count, type);
    if (buffer.size > 0 && base == MPI_IN_PLACE) {
        fail(MPI_ERR_BUFFER, "MPI_IN_PLACE is not allowed for this buffer");
    }
    if (buffer.size > 0 && is_null_buffer(base, displacement + type.true_lb)) {
        fail(MPI_ERR_BUFFER, "a buffer is a null pointer");
    }
    return buffer;
}

int give_text(std::string_view text, char* out, size_t room) {
    const size_t length = text.copy(&required(out, "the string"), room);
    out[length] = '\0';
    return static_cast<int>(length);
}

} // namespace barempi::mpi::api
