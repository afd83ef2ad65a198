// Asking about communicators, and freeing them.
#include "libmpi/api/arguments.h"
#include "libmpi/coll/internal.h"

namespace barempi::mpi::api {
namespace {

void free_communicator(MPI_Comm* comm, bool waits) {
    Communicator& communicator = communicator_of(REQUIRED(comm));
    if (*comm == MPI_COMM_WORLD || *comm == MPI_COMM_SELF) {
        fail(MPI_ERR_COMM, "a predefined communicator cannot be freed");
    }
    if (waits) {
        coll::synchronize(communicator);
    }
    instance().withdraw(communicator);
    *comm = MPI_COMM_NULL;
}

void MPI_Comm_rank(MPI_Comm comm, int* rank) {
    REQUIRED(rank) = communicator_of(comm).rank();
}

void MPI_Comm_size(MPI_Comm comm, int* size) {
    REQUIRED(size) = communicator_of(comm).size();
}

void MPI_Comm_group(MPI_Comm comm, MPI_Group* group) {
    REQUIRED(group) = publish_group_of(communicator_of(comm));
}

void MPI_Comm_compare(MPI_Comm comm1, MPI_Comm comm2, int* result) {
    const Communicator& one = communicator_of(comm1);
    const Communicator& other = communicator_of(comm2);
    const int likeness = std::max(compare(one.local_group(), other.local_group()),
                                  compare(one.partner_group(), other.partner_group()));
    REQUIRED(result) = comm1 == comm2 ? MPI_IDENT : std::max(likeness, MPI_CONGRUENT);
}

void MPI_Comm_test_inter(MPI_Comm comm, int* flag) {
    REQUIRED(flag) = communicator_of(comm).is_inter();
}

void MPI_Comm_remote_size(MPI_Comm comm, int* size) {
    REQUIRED(size) = intercommunicator_of(comm).partner_count();
}

void MPI_Comm_remote_group(MPI_Comm comm, MPI_Group* group) {
    const Communicator& inter = intercommunicator_of(comm);
    REQUIRED(group) = publish(inter.partner_group(), inter.session);
}

void MPI_Comm_set_name(MPI_Comm comm, const char* comm_name) {
    communicator_of(comm).name = &REQUIRED(comm_name);
}

void MPI_Comm_get_name(MPI_Comm comm, char* comm_name, int* resultlen) {
    const std::string_view name =
        comm == MPI_COMM_NULL ? "MPI_COMM_NULL" : std::string_view(communicator_of(comm).name);
    REQUIRED(resultlen) = give_text(name, comm_name, MPI_MAX_OBJECT_NAME - 1);
}

/// No hint changes how a communicator works, and MPI_Comm_get_info lists only those in use.
void MPI_Comm_set_info(MPI_Comm comm, MPI_Info info) {
    communicator_of(comm);
    check_info(info);
}

void MPI_Comm_get_info(MPI_Comm comm, MPI_Info* info_used) {
    communicator_of(comm);
    REQUIRED(info_used) = publish_with_memory_kinds({});
}

void MPI_Comm_free(MPI_Comm* comm) {
    free_communicator(comm, false);
}

void MPI_Comm_disconnect(MPI_Comm* comm) {
    free_communicator(comm, true);
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/comm.inc"
