// A type signature is the sequence of basic types in some data, which must be the same for its
// sender and its receiver.
#pragma once

#include "libmpi/datatype/datatype.h"

namespace barempi::mpi {

/// Stands for the signature of the first 4 KiB. It is the handle of the basic type if there is only
/// one.
class Signature {
  public:
    Signature() = default; ///< It matches any other, as MPI_PACKED does.
    explicit Signature(uint64_t code) : code_(code) {}
    /// Of the first `size` packed bytes of a row of elements.
    Signature(const Datatype& type, size_t size);

    uint64_t code() const { return code_; }
    bool matches(Signature other) const {
        return code_ == 0 || other.code_ == 0 || code_ == other.code_;
    }
    const char* name() const;

  private:
    uint64_t code_ = 0;
};

} // namespace barempi::mpi
