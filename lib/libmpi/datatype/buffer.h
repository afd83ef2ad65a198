// A program's buffer, and the way to its bytes. A message with gaps is packed and unpacked piece
// by piece. Collectives and files work on a contiguous copy.
#pragma once

#include "libbase/function_ref.h"
#include "libmpi/datatype/datatype.h"

namespace barempi::mpi {

struct Buffer {
    std::byte* data = nullptr;        ///< With a layout: the address that its offsets count from.
    size_t size = 0;                  ///< Packed.
    const Datatype* layout = nullptr; ///< Null if the data is contiguous.
    MPI_Datatype type = MPI_DATATYPE_NULL; ///< As the program has named it, if that is known.

    static Buffer of(const void* base, size_t count, const Datatype& type);
    /// Only if it is contiguous.
    MutableBytes bytes() const { return {data, size}; }

    /// Calls `visit(address, size)` for each block, until that returns false.
    void for_each_block(FunctionRef<bool(uint64_t, size_t)> visit) const;
    void pack(std::byte* out) const { pack({out, size}, 0); }
    /// These two move a piece, which begins with the packed byte `first`.
    void pack(MutableBytes out, size_t first) const;
    void unpack(Bytes packed, size_t first = 0) const;
};

/// The contiguous copy of a buffer.
class Staging {
  public:
    explicit Staging(const Buffer& buffer)
        : buffer_(buffer), type_(buffer.layout ? buffer.layout->shared_from_this() : nullptr),
          copy_(std::make_unique_for_overwrite<std::byte[]>(buffer.size)) {}

    MutableBytes bytes() const { return {copy_.get(), buffer_.size}; }
    void pack() const { buffer_.pack(copy_.get()); }
    void unpack(size_t size) const { buffer_.unpack(bytes().first(size)); }

  private:
    Buffer buffer_;
    DatatypePointer type_; // The program may free it meanwhile.
    std::unique_ptr<std::byte[]> copy_;
};

/// external32: `count` elements at `base`, to or from `count * type.external_size` bytes.
void pack_external(const void* base, size_t count, const Datatype& type, std::byte* out);
void unpack_external(const std::byte* in, void* base, size_t count, const Datatype& type);

} // namespace barempi::mpi
