// Buffers as mpi_f08 passes them: by gfortran's descriptor of an array of assumed rank. The
// standard has these procedures without BIND(C), so it is not that of ISO_Fortran_binding.h.
//
// A call that only keeps an address takes `base`. Any other has InPlace or Packed.
#pragma once

#include "libmpi/api/fortran/arguments.h"

namespace barempi::mpi::api::fortran {

/// As it has been since GCC 8.
struct Descriptor {
    struct Dimension {
        ptrdiff_t stride; ///< It counts spans.
        ptrdiff_t lower_bound;
        ptrdiff_t upper_bound;

        ptrdiff_t count() const { return upper_bound - lower_bound + 1; }
    };

    /// The last count of an array of assumed size is negative, but such an array has no gaps.
    bool has_gaps() const {
        auto packed_stride = static_cast<ptrdiff_t>(element_size);
        bool found = false;
        for (const Dimension& each : std::span(dimensions, rank)) {
            found |= each.count() > 1 && each.stride * span != packed_stride;
            packed_stride *= std::max<ptrdiff_t>(each.count(), 0);
        }
        return found && packed_stride > 0;
    }

    void* base;
    ptrdiff_t offset;
    size_t element_size;
    int version;
    signed char rank;
    signed char type;
    short attribute;
    ptrdiff_t span;
    Dimension dimensions[15]; ///< Only `rank` of them exist.
};

// These are in libmpi itself. They end the job if there is no memory, since they run before the
// call that would have an error handler.

/// Returns the address that stands for the array (api/section.h) until `close_gaps`.
void* open_gaps(const Descriptor& array);
void close_gaps(void* address);
/// Returns a contiguous copy, which `unpack_gaps` frees.
std::byte* pack_gaps(const Descriptor& array);
void unpack_gaps(const Descriptor& array, const std::byte* copy, Way way);

class InPlace {
  public:
    [[gnu::noinline]] explicit InPlace(const Descriptor& array)
        : has_gaps_(array.has_gaps()), address_(has_gaps_ ? open_gaps(array) : choice(array.base)) {
    }
    InPlace(const InPlace&) = delete;
    InPlace& operator=(const InPlace&) = delete;
    ~InPlace() {
        if (has_gaps_) {
            close_gaps(address_);
        }
    }

    operator void*() const { return address_; }

  private:
    bool has_gaps_;
    void* address_;
};

/// For a call that needs plain memory, and is done with it when it returns.
class Packed {
  public:
    [[gnu::noinline]] Packed(const Descriptor& array, Way way)
        : array_(array), way_(way), copy_(array.has_gaps() ? pack_gaps(array) : nullptr) {}
    Packed(const Packed&) = delete;
    Packed& operator=(const Packed&) = delete;
    ~Packed() {
        if (copy_) {
            unpack_gaps(array_, copy_, way_);
        }
    }

    operator void*() const { return copy_ ? copy_ : choice(array_.base); }

  private:
    const Descriptor& array_;
    Way way_;
    std::byte* copy_;
};

} // namespace barempi::mpi::api::fortran
