#include "libmpi/datatype/reduction.h"

#include <climits>
#include <cstring>

namespace barempi::mpi {
namespace {

/// Elements laid out as the program's function expects them.
class Unpacked {
  public:
    Unpacked(const Datatype& type, size_t count, Bytes packed) {
        constexpr uint64_t alignment = 16;
        const int64_t across = static_cast<int64_t>(count - 1) * type.extent();
        memory_ = std::make_unique_for_overwrite<std::byte[]>(type.true_ub - type.true_lb +
                                                              std::abs(across) + alignment);
        base = pointer_to(
            align_up(address_of(memory_.get()) - type.true_lb - std::min(across, 0L), alignment));
        buffer = Buffer::of(base, count, type);
        buffer.unpack(packed);
    }

    void* base;
    Buffer buffer;

  private:
    std::unique_ptr<std::byte[]> memory_;
};

} // namespace

/// The function computes `inout = in op inout`. One in Fortran reads the low half of the handle.
void Reduction::call_user(const void* in, void* inout, size_t count) const {
    if (count > INT_MAX) {
        abort_job(MPI_ERR_COUNT, "an operation of the program's own gets too many elements");
    }
    int length = static_cast<int>(count);
    MPI_Datatype datatype = user.abi->for_callback(HandleKind::datatype, handle);
    user.function(const_cast<void*>(in), inout, &length, &datatype);
}

void Reduction::call_user_on_packed(Bytes left, Bytes right, MutableBytes out) const {
    const size_t count = out.size() / type->size;
    if (type->is_dense() && out.data() != left.data()) {
        std::memmove(out.data(), right.data(), out.size());
        call_user(pointer_to(address_of(left.data()) - type->true_lb),
                  pointer_to(address_of(out.data()) - type->true_lb), count);
        return;
    }
    const Unpacked in(*type, count, left);
    const Unpacked inout(*type, count, right);
    call_user(in.base, inout.base, count);
    inout.buffer.pack(out.data());
}

} // namespace barempi::mpi
