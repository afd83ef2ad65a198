// An operation on a datatype, applied to packed bytes.
#pragma once

#include "libmpi/base/caller_abi.h"
#include "libmpi/datatype/buffer.h"

#include <variant>

namespace barempi::mpi {

struct UserOp {
    std::variant<MPI_User_function*, MPI_User_function_c*> function;
    bool commutes;
    const CallerAbi* abi = &own_abi;
};

struct Reduction {
    Kernel kernel = nullptr; ///< Null for an operation of the program's own.
    const Datatype* type = nullptr;
    MPI_Datatype handle = MPI_DATATYPE_NULL;
    UserOp user{{}, true};

    /// `out` may be either operand.
    void operator()(Bytes left, Bytes right, MutableBytes out) const {
        if (kernel) [[likely]] {
            kernel(left.data(), right.data(), out.data(), out.size());
        } else if (!out.empty()) {
            call_user_on_packed(left.first(out.size()), right.first(out.size()), out);
        }
    }
    /// Calls the program's function on `count` elements as they lie in memory.
    void call_user(const void* in, void* inout, size_t count) const;

  private:
    void call_user_on_packed(Bytes left, Bytes right, MutableBytes out) const;
};

} // namespace barempi::mpi
