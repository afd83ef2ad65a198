// The codec for statuses. A call leaves some fields of a status alone, and those must keep the
// program's values. So our copy begins with values that no call gives, and only the others go back.
#pragma once

#include "libabi/numbers.h"
#include "libmpi/pt2pt/status.h"

#include <cstring>

namespace barempi::abi {

/// `Layout` is their MPI_Status, and `Numbers` has their codec for each kind of number.
template <typename Layout, typename Numbers> struct StatusCodec {
    using Ours = MPI_Status;
    using Theirs = Layout;
    static_assert(sizeof(Theirs) <= sizeof(Ours));

    /// The two words of -1 are `no_size`.
    static MPI_Status blank() { return {no_number, no_number, no_number, {-1, -1}}; }

    /// The calls that read the three public fields have `get` instead.
    static MPI_Status to_ours(const Theirs& theirs) {
        MPI_Status status = blank();
        mpi::StatusDetails{theirs.size(), theirs.is_cancelled()}.store(status);
        return status;
    }

    static void update(const MPI_Status& ours, Theirs& theirs) {
        if (ours.MPI_SOURCE != no_number) {
            theirs.source = Numbers::rank::to_theirs(ours.MPI_SOURCE);
            theirs.tag = Numbers::tag::to_theirs(ours.MPI_TAG);
        }
        if (ours.MPI_ERROR != no_number) {
            theirs.error = Numbers::error_code::to_theirs(ours.MPI_ERROR);
        }
        mpi::StatusDetails details;
        std::memcpy(&details, ours.MPI_internal, sizeof details);
        if (details.size != no_size) {
            theirs.set_details(details.size, details.cancelled != 0);
        }
    }

    // These two are for the status that a generalized request's callback fills.
    static void to_theirs_in_place(MPI_Status& status) {
        Theirs theirs{};
        update(status, theirs);
        std::memcpy(&status, &theirs, sizeof theirs);
    }
    static void to_ours_in_place(MPI_Status& status) {
        Theirs theirs;
        std::memcpy(&theirs, &status, sizeof theirs);
        status = to_ours(theirs);
        status.MPI_SOURCE = Numbers::rank::to_ours(theirs.source);
        status.MPI_TAG = Numbers::tag::to_ours(theirs.tag);
    }

    /// MPI_Status_c2f and its kin. A status has the same layout in all of an ABI's languages. Our
    /// own function raises the error for a null pointer.
    static int copy(const void* from, void* to) {
        if (!from || !to) {
            return PMPI_Status_c2f(nullptr, nullptr);
        }
        std::memcpy(to, from, sizeof(Theirs));
        return MPI_SUCCESS;
    }

    /// MPI_Status_get_tag, MPI_Status_set_tag and their kin.
    static int get(const Theirs* status, int Theirs::*field, int* value) {
        if (!status || !value) {
            return PMPI_Status_get_tag(nullptr, nullptr);
        }
        *value = status->*field;
        return MPI_SUCCESS;
    }
    static int set(Theirs* status, int Theirs::*field, int value) {
        if (!status) {
            return PMPI_Status_set_tag(nullptr, 0);
        }
        status->*field = value;
        return MPI_SUCCESS;
    }

  private:
    static constexpr uint64_t no_size = UINT64_MAX;
};

} // namespace barempi::abi
