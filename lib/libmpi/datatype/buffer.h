// A program's buffer, and the way to its bytes. The engine moves only contiguous bytes, so data
// with gaps is packed into a copy before it is sent, and unpacked from one once it has arrived.
#pragma once

#include "libbase/function_ref.h"
#include "libmpi/datatype/datatype.h"

namespace barempi::mpi {

struct Buffer {
    std::byte* data = nullptr;        ///< With a layout: the address that its offsets count from.
    size_t size = 0;                  ///< Packed.
    const Datatype* layout = nullptr; ///< Null if the data is contiguous.

    static Buffer of(const void* base, size_t count, const Datatype& type);
    /// Only if it is contiguous.
    MutableBytes bytes() const { return {data, size}; }

    /// Calls `visit(address, size)` for each block, until that returns false.
    void for_each_block(FunctionRef<bool(uint64_t, size_t)> visit) const;
    void pack(std::byte* out) const;
    /// There may be fewer bytes than the buffer takes.
    void unpack(Bytes packed) const;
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
