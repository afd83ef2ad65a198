#include "libmpi/datatype/arrays.h"

#include <algorithm>

namespace barempi::mpi {

Layout slice_array(std::span<const Slice> slices, DatatypePointer element) {
    Layout layout;
    for (const auto& [size, first, length, period] : slices) {
        const int64_t step = element->extent();
        const int64_t whole = first + length <= size ? (size - first - length) / period + 1 : 0;
        const int64_t rest = first + whole * period;
        layout = Layout::of({{first * step, length, element, whole, period * step},
                             {rest * step, std::clamp(size - rest, 0L, length), element}})
                     .resized(0, size * step);
        element = std::make_shared<Datatype>(layout);
    }
    return layout;
}

} // namespace barempi::mpi
