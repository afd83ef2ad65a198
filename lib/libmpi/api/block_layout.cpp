#include "libmpi/api/block_layout.h"

namespace barempi::mpi::api {

Buffer BlockLayout::block(size_t index) const {
    const MPI_Count length = form == Form::even ? count : counts[index];
    const int64_t place =
        form == Form::even ? static_cast<int64_t>(index) * count : displacements[index];
    if (length == 0 && (form == Form::typed || type == MPI_DATATYPE_NULL)) {
        return {};
    }
    MPI_Datatype handle = form == Form::typed ? (&REQUIRED(types))[index] : type;
    const size_t checked = checked_count(length);
    if (const size_t unit = dense_size_of(base, length, handle); unit != 0) [[likely]] {
        return {pointer_to(address_of(base) + (form == Form::typed ? place : place * unit)),
                checked * unit, nullptr, handle};
    }
    const Datatype& element = committed_datatype_of(handle);
    Buffer buffer = checked_buffer(base, checked, element,
                                   form == Form::typed ? place : place * element.extent());
    buffer.type = handle;
    return buffer;
}

Blocks BlockLayout::blocks(Schedule& schedule, size_t block_count,
                           MutableBytes (Schedule::*stage)(const Buffer&)) const {
    if (form == Form::even) {
        MPI_Count total = 0;
        if (__builtin_mul_overflow(checked_count(count), block_count, &total)) {
            fail(MPI_ERR_COUNT, "%zu blocks of %lld elements are too many", block_count,
                 static_cast<long long>(count));
        }
        return Blocks::even((schedule.*stage)(even(base, total, type).block(0)),
                            static_cast<int>(block_count));
    }
    const BlockList all = schedule.make_blocks(block_count);
    for (size_t index = 0; index < block_count; index++) {
        all[index] = (schedule.*stage)(block(index));
    }
    return all;
}

} // namespace barempi::mpi::api
