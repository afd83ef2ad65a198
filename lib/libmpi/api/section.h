// A section of a Fortran array whose elements do not follow each other. A call's count and datatype
// describe it as if they did.
//
// For the time of a call, an address in the first page stands for the section. `checked_buffer`
// knows those, and gives the data where it really lies. So every body takes a section as it takes
// any buffer with gaps, and a request that outlives the call keeps the layout.
#pragma once

#include "libmpi/datatype/buffer.h"

namespace barempi::mpi::api {

class Section {
  public:
    struct Dimension {
        int64_t count;
        int64_t stride; ///< In bytes.
    };

    /// The first dimension varies fastest. A thread's sections end in the reverse order.
    Section(void* base, int64_t element_size, std::span<const Dimension> dimensions);
    Section(const Section&) = delete;
    Section& operator=(const Section&) = delete;
    ~Section() { innermost = outer_; }

    /// Null for any other address.
    static Section* at(const void* address);

    void* address() const { return pointer_to(address_); }
    Buffer whole() const { return Buffer::of(base_, 1, *levels_.back()); }
    /// The addresses of `data` count the section's bytes from 0. Throws if it reaches beyond them.
    Buffer part(const Buffer& data);

  private:
    static inline constinit thread_local Section* innermost = nullptr;

    void add_runs(std::vector<Run>& runs, size_t level, int64_t offset, Range bytes) const;

    void* base_;
    Section* outer_ = innermost;
    uintptr_t address_;
    std::vector<DatatypePointer> levels_; // An element, and then each with one more dimension.
    std::vector<int64_t> strides_;
    std::vector<DatatypePointer> parts_;
};

} // namespace barempi::mpi::api
