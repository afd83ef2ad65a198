#include "libmpi/datatype/signature.h"

#include "libbase/bytes.h"

namespace barempi::mpi {
namespace {

constexpr uint64_t is_mixed = uint64_t{1} << 63;

struct SignatureWalk {
    int64_t bytes_left;
    const Datatype* first = nullptr;
    bool is_uniform = true;
    uint64_t hash = 0;

    // NOLINTNEXTLINE(misc-no-recursion): as deep as the program's nesting.
    void add(const Datatype& type, int64_t count) {
        for (int64_t index = 0; index < count && bytes_left > 0 && type.size > 0; index++) {
            for (const Run& run : type.runs) {
                add(*run.type, std::min(run.count, bytes_left) * std::min(run.length, bytes_left));
            }
            if (type.runs.empty()) {
                first = first ? first : &type;
                is_uniform &= first == &type;
                hash = (hash + address_of(type.predefined)) * 0x9e3779b97f4a7c15;
                bytes_left -= type.size;
            }
        }
    }
};

} // namespace

Signature::Signature(const Datatype& type, size_t size) {
    SignatureWalk walk{static_cast<int64_t>(std::min(size, 4 * kib))};
    walk.add(type, INT64_MAX);
    if (walk.first && walk.first->predefined != MPI_PACKED) {
        code_ = walk.is_uniform ? address_of(walk.first->predefined) : walk.hash | is_mixed;
    }
}

const char* Signature::name() const {
    const Datatype* basic = find_predefined(reinterpret_cast<MPI_Datatype>(code_));
    return basic ? basic->name.c_str() : code_ == 0 ? "any type" : "a mixture of types";
}

} // namespace barempi::mpi
