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
    MPI_Datatype datatype = user.abi->for_callback(HandleKind::datatype, handle);
    if (const auto* large = std::get_if<MPI_User_function_c*>(&user.function)) {
        auto length = static_cast<MPI_Count>(count);
        (*large)(const_cast<void*>(in), inout, &length, &datatype);
        return;
    }
    for (size_t done = 0; done < count; done += INT_MAX) {
        auto length = static_cast<int>(std::min<size_t>(count - done, INT_MAX));
        const uint64_t offset = done * type->extent();
        std::get<MPI_User_function*>(user.function)(pointer_to(address_of(in) + offset),
                                                    pointer_to(address_of(inout) + offset), &length,
                                                    &datatype);
    }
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
