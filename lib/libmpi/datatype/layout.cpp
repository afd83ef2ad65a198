// The arithmetic of type maps (MPI 3.1, section 4.1).
#include "libmpi/datatype/datatype.h"

namespace barempi::mpi {
namespace {

int64_t times(int64_t a, int64_t b) {
    int64_t product = 0;
    if (__builtin_mul_overflow(a, b, &product) || std::abs(product) > INT64_MAX / 2) {
        fail(MPI_ERR_ARG, "the datatype is too large");
    }
    return product;
}

/// The least or the greatest of some values, of which the marked ones count before all others.
template <bool Least> struct Bound {
    std::optional<int64_t> value;
    bool is_marked = false;

    void add(int64_t candidate, bool marked = false) {
        if (!value || marked > is_marked ||
            (marked == is_marked && (Least ? candidate < *value : candidate > *value))) {
            value = candidate;
            is_marked = marked;
        }
    }
};

bool is_solid(const Run& run) {
    const Layout& type = *run.type;
    return type.is_solid && (run.length == 1 || type.is_dense()) &&
           (run.count == 1 || run.stride == run.length * type.size);
}

/// Goes down the tree until `budget` of one measure is used up, and adds up another.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the program's nesting.
int64_t convert(const Layout& type, int64_t& budget, int64_t Layout::*from, int64_t Layout::*to,
                int64_t most) {
    if (type.size == 0) {
        return 0;
    }
    const int64_t whole = std::min(budget / type.*from, most);
    int64_t total = whole * type.*to;
    budget -= whole * type.*from;
    for (auto run = type.runs.begin(); whole < most && budget > 0 && run != type.runs.end();
         run++) {
        const int64_t elements = run->count * run->length;
        const bool ends_here = budget < elements * (*run->type).*from;
        total += convert(*run->type, budget, from, to, elements);
        if (ends_here) {
            break;
        }
    }
    return total;
}

} // namespace

Layout Layout::of(std::vector<Run> runs, bool pad) {
    std::erase_if(runs, [](const Run& run) { return run.count == 0 || run.length == 0; });
    Layout whole;
    Bound<true> lb;
    Bound<true> true_lb;
    Bound<false> ub;
    Bound<false> true_ub;
    for (Run& run : runs) {
        const Layout& type = *run.type;
        run.packed_offset = whole.size;
        const int64_t across = times(run.count - 1, run.stride);
        const int64_t along = times(run.length - 1, type.extent());
        const int64_t low = run.offset + std::min(across, 0L) + std::min(along, 0L);
        const int64_t high = run.offset + std::max(across, 0L) + std::max(along, 0L);
        if (type.size > 0 || type.has_lb || type.has_ub) {
            lb.add(low + type.lb, type.has_lb);
            ub.add(high + type.ub, type.has_ub);
        }
        if (type.size == 0) {
            continue;
        }
        const bool is_first = whole.size == 0;
        whole.is_solid = whole.is_solid && mpi::is_solid(run) &&
                         (is_first || run.offset + type.true_lb == *true_ub.value);
        whole.uniform = is_first || whole.uniform == type.uniform ? type.uniform : nullptr;
        true_lb.add(low + type.true_lb);
        true_ub.add(high + type.true_ub);
        const int64_t elements = times(run.count, run.length);
        whole.size = times(whole.size + times(elements, type.size), 1);
        whole.basic_count += elements * type.basic_count;
        whole.external_size += elements * type.external_size;
        whole.alignment = std::max(whole.alignment, type.alignment);
    }
    whole.lb = lb.value.value_or(0);
    whole.ub = ub.value.value_or(0);
    whole.has_lb = lb.is_marked;
    whole.has_ub = ub.is_marked;
    whole.true_lb = true_lb.value.value_or(0);
    whole.true_ub = true_ub.value.value_or(0);
    if (pad && !whole.has_ub && whole.extent() > 0) {
        whole.ub = whole.lb + static_cast<int64_t>(align_up(whole.extent(), whole.alignment));
    }
    std::erase_if(runs, [](const Run& run) { return run.type->size == 0; });
    whole.runs = std::move(runs);
    return whole;
}

Layout Layout::resized(int64_t new_lb, int64_t new_extent) && {
    lb = new_lb;
    ub = new_lb + new_extent;
    has_lb = has_ub = true;
    return std::move(*this);
}

std::optional<int64_t> count_basic_elements(const Layout& type, int64_t size) {
    const int64_t count = convert(type, size, &Layout::size, &Layout::basic_count, INT64_MAX);
    return size == 0 ? std::optional(count) : std::nullopt;
}

int64_t size_of_basic_elements(const Layout& type, int64_t count) {
    return convert(type, count, &Layout::basic_count, &Layout::size, INT64_MAX);
}

} // namespace barempi::mpi
