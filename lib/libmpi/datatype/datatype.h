// A datatype: where the bytes of a message lie in memory. A derived one is a tree, which is never
// flattened, so it takes no more memory than the arguments that made it.
#pragma once

#include "libmpi/base/attributes.h"
#include "libmpi/base/error.h"

#include <string>

namespace barempi::mpi {

/// out[i] = left[i] op right[i], over `size` packed bytes. `out` may be either operand.
using Kernel = void (*)(const std::byte* left, const std::byte* right, std::byte* out, size_t size);

struct Datatype;
using DatatypePointer = std::shared_ptr<const Datatype>;

/// `count` blocks, `stride` bytes apart, of `length` elements each.
struct Run {
    int64_t offset;
    int64_t length;
    DatatypePointer type;
    int64_t count = 1;
    int64_t stride = 0;
    int64_t packed_offset = 0; ///< The size of the runs before it. Layout::of sets this.
};

/// How a basic type looks in external32: `parts` big-endian numbers of `size` bytes.
struct ExternalForm {
    enum class Kind : uint8_t { plain, signed_integer, long_double };

    uint8_t size = 0;
    uint8_t parts = 1;
    Kind kind = Kind::plain;
};

struct Layout {
    int64_t size = 0;
    int64_t lb = 0, ub = 0;
    int64_t true_lb = 0, true_ub = 0;
    bool has_lb = false, has_ub = false; ///< The program has set that bound, so it is inherited.
    int64_t alignment = 1;
    int64_t basic_count = 0;
    int64_t external_size = 0;
    bool is_solid = true; ///< An element's data is one block, in order.
    /// The predefined type that all of it is made of, if there is one.
    const Datatype* uniform = nullptr;
    std::vector<Run> runs{}; ///< None in a basic type.

    int64_t extent() const { return ub - lb; }
    /// Elements follow each other without a gap.
    bool is_dense() const { return is_solid && size == extent(); }

    /// With `pad`, the extent is rounded up as a C compiler rounds a struct's.
    static Layout of(std::vector<Run> runs, bool pad = false);
    Layout resized(int64_t new_lb, int64_t new_extent) &&;
};

/// The call that made a type, for MPI_Type_get_contents.
struct TypeContents {
    int combiner = MPI_COMBINER_NAMED;
    std::vector<MPI_Count> integers{};
    std::vector<MPI_Aint> addresses{};
    std::vector<DatatypePointer> types{};
    bool is_large = false; ///< A large-count function has made it.
};

struct Datatype : Layout, std::enable_shared_from_this<Datatype> {
    explicit Datatype(Layout layout, TypeContents made_by = {})
        : Layout(std::move(layout)), contents(std::move(made_by)) {}

    TypeContents contents;
    std::string name;
    Attributes attributes;
    bool is_committed = false;

    // Only in a predefined type.
    MPI_Datatype predefined = MPI_DATATYPE_NULL;
    /// Gives null for an operation that the standard does not define on this type.
    Kernel (*kernel_for)(MPI_Op operation) = nullptr;
    ExternalForm external;

    bool is_predefined() const { return predefined != MPI_DATATYPE_NULL; }
};

constexpr uintptr_t first_datatype = 512;
/// For the hot path: the size of each predefined type that is dense, or else 0.
extern std::array<uint8_t, 256> dense_sizes;
/// Null for any other handle.
Datatype* find_predefined(MPI_Datatype handle);

/// How many basic elements the first `size` packed bytes hold, if they end between two.
std::optional<int64_t> count_basic_elements(const Layout& type, int64_t size);
/// How many packed bytes the first `count` basic elements take.
int64_t size_of_basic_elements(const Layout& type, int64_t count);

} // namespace barempi::mpi
