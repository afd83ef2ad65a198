// Checks the arguments of a call, and turns its handles into objects. Each check throws.
#pragma once

#include "libmpi/api/counts.h"
#include "libmpi/api/guard.h"
#include "libmpi/base/info.h"

/// What a pointer argument points to, or an error that names it.
#define REQUIRED(pointer) required(pointer, #pointer)
#define ARRAY(pointer, count) array_of(pointer, count, #pointer)

namespace barempi::mpi::api {

template <typename T> T& required(T* pointer, const char* name) {
    if (!pointer) [[unlikely]] {
        fail(MPI_ERR_ARG, "%s is a null pointer", name);
    }
    return *pointer;
}

inline size_t checked_count(int64_t count) {
    if (count < 0) [[unlikely]] {
        fail(MPI_ERR_COUNT, "the count %ld is negative", count);
    }
    return count;
}

template <typename T> std::span<T> array_of(T* pointer, int64_t count, const char* name) {
    if (count < 0) [[unlikely]] {
        fail(MPI_ERR_ARG, "the length of %s, %ld, is negative", name, count);
    }
    return {count > 0 ? &required(pointer, name) : pointer, static_cast<size_t>(count)};
}

inline void check_tag(int tag) {
    if (tag < 0) [[unlikely]] {
        fail(MPI_ERR_TAG, "the tag %d is negative", tag);
    }
}

inline int checked_rank(int rank, int size) {
    if (static_cast<unsigned>(rank) >= static_cast<unsigned>(size)) [[unlikely]] {
        fail(MPI_ERR_RANK, "rank %d is not among the communicator's %d ranks", rank, size);
    }
    return rank;
}

/// Returns `root`, which is a rank of the local group, or in an intercommunicator of the remote
/// one.
int checked_root(const Communicator& communicator, int root);

Communicator& other_communicator(MPI_Comm comm);

inline Communicator& communicator_of(MPI_Comm comm) {
    return comm == MPI_COMM_WORLD ? *instance().comm_world : other_communicator(comm);
}

inline CommunicatorOwner& owner_of(MPI_Win win) {
    CommunicatorOwner* window = instance().windows.find(win);
    if (!window) [[unlikely]] {
        fail(MPI_ERR_WIN, "the window is not one, or has been freed");
    }
    return *window;
}

CommunicatorOwner& owner_of(MPI_File fh);
Communicator& intracommunicator_of(MPI_Comm comm);
Communicator& intercommunicator_of(MPI_Comm comm);
Session& owner_of(MPI_Session session);
const PublishedGroup& group_of(MPI_Group group);
/// An empty group is MPI_GROUP_EMPTY.
MPI_Group publish(Group group, MPI_Session session);
inline MPI_Group publish_group_of(const Communicator& communicator) {
    return publish(communicator.local_group(), communicator.session);
}
/// Throws unless it is a predefined handler, or one of the program's for that kind of object.
void check_errhandler(MPI_Errhandler errhandler, HandleKind kind);

/// MPI_INFO_NULL has no hints.
void check_info(MPI_Info info);
std::optional<std::string> find_hint(MPI_Info info, std::string_view key);
void set_hint(MPI_Info info, std::string_view key, std::string value);
MPI_Info publish(const Hints& hints);
/// The same, with the hint that every communicator, window, file and session has.
MPI_Info publish_with_memory_kinds(Hints hints);

constexpr uint64_t largest_message = 16 * gib;

Datatype& datatype_of(MPI_Datatype handle);
const Datatype& committed_datatype_of(MPI_Datatype handle);
/// The elements begin `displacement` bytes from `base`.
Buffer checked_buffer(const void* base, size_t count, const Datatype& type,
                      int64_t displacement = 0);

/// MPI_BOTTOM is a null pointer too, but then the offset of the data is an address, and no data
/// lies in the first page.
inline bool is_null_buffer(const void* base, int64_t offset) {
    return !base && offset < static_cast<int64_t>(sys::page_size);
}

/// Gives the size of an element, if the type is predefined and has no gaps, and the count is within
/// limits. Otherwise it gives 0, and the slow path has to find out what is the matter.
inline size_t dense_size_of(MPI_Count count, MPI_Datatype datatype) {
    constexpr uint64_t safe_count = largest_message / 32; // No predefined type is larger.
    const uintptr_t index = address_of(datatype) - first_datatype;
    return index < dense_sizes.size() && static_cast<uint64_t>(count) <= safe_count
               ? dense_sizes[index]
               : 0;
}

inline size_t dense_size_of(const void* base, MPI_Count count, MPI_Datatype datatype) {
    // The first page has MPI_BOTTOM, MPI_IN_PLACE, and the addresses that stand for sections.
    return address_of(base) >= sys::page_size ? dense_size_of(count, datatype) : 0;
}

/// Where MPI_IN_PLACE is allowed, the caller has dealt with it.
[[gnu::always_inline]] inline Buffer buffer_of(const void* base, MPI_Count count,
                                               MPI_Datatype datatype) {
    if (const size_t unit = dense_size_of(base, count, datatype); unit != 0) [[likely]] {
        return {pointer_to(address_of(base)), static_cast<size_t>(count) * unit, nullptr, datatype};
    }
    if (count == 0 && datatype == MPI_DATATYPE_NULL) { // MPICH allows it, so programs do it.
        return {};
    }
    const size_t checked = checked_count(count);
    Buffer buffer = checked_buffer(base, checked, committed_datatype_of(datatype));
    buffer.type = datatype;
    return buffer;
}

/// Copies text into a program's array of `room` characters and a NUL. Returns the length.
int give_text(std::string_view text, char* out, size_t room);

} // namespace barempi::mpi::api
