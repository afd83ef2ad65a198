#include "libmpi/api/fortran/descriptor.h"

#include "libmpi/api/section.h"

namespace barempi::mpi::api::fortran {
namespace {

template <typename Work> auto or_abort(Work work) {
    try {
        return work();
    } catch (const std::bad_alloc&) {
        abort_job(MPI_ERR_NO_MEM, "there is no memory left for a section of an array");
    }
}

std::unique_ptr<Section> section_of(const Descriptor& array) {
    std::vector<Section::Dimension> dimensions;
    for (const Descriptor::Dimension& each : std::span(array.dimensions, array.rank)) {
        dimensions.push_back({each.count(), each.stride * array.span});
    }
    return std::make_unique<Section>(array.base, array.element_size, dimensions);
}

} // namespace

void* open_gaps(const Descriptor& array) {
    return or_abort([&] { return section_of(array).release()->address(); });
}

void close_gaps(void* address) {
    delete Section::at(address);
}

std::byte* pack_gaps(const Descriptor& array) {
    return or_abort([&] {
        const auto section = section_of(array);
        auto* copy = new std::byte[section->whole().size];
        section->whole().pack(copy);
        return copy;
    });
}

void unpack_gaps(const Descriptor& array, const std::byte* copy, Way way) {
    if (way == Way::InOut) {
        or_abort([&] {
            const auto section = section_of(array);
            section->whole().unpack({copy, section->whole().size});
        });
    }
    delete[] copy;
}

} // namespace barempi::mpi::api::fortran
