// Data with gaps, packed and unpacked in pieces, beside a flat list of its bytes.
#include "libmpi/datatype/buffer.h"

#include <algorithm>
#include <gtest/gtest.h>
#include <numeric>
#include <random>

namespace barempi::mpi {
namespace {

struct Described {
    DatatypePointer type;
    std::vector<int64_t> offsets; ///< Of one element's bytes, in their packed order.
};

void add_elements(std::vector<int64_t>& offsets, const Described& part, int64_t base,
                  int64_t count) {
    for (int64_t element = 0; element < count; element++) {
        for (const int64_t offset : part.offsets) {
            offsets.push_back(base + element * part.type->extent() + offset);
        }
    }
}

/// Each level is made of those below it. Its runs have gaps or none, and never overlap.
Described random_type(std::mt19937& random) {
    auto below = [&](unsigned limit) { return static_cast<int64_t>(random() % limit); };
    std::vector<Described> made{{find_predefined(MPI_CHAR)->shared_from_this(), {0}},
                                {find_predefined(MPI_INT)->shared_from_this(), {0, 1, 2, 3}}};
    for (int64_t levels = 1 + below(3); levels > 0; levels--) {
        std::vector<Run> runs(1 + below(3));
        std::vector<int64_t> offsets;
        int64_t end = 0;
        for (Run& run : runs) {
            const Described& part = made[below(made.size())];
            run = {end + below(2) * below(5), 1 + below(3), part.type, 1 + below(3)};
            run.stride = run.length * part.type->extent() + below(2) * below(5);
            for (int64_t block = 0; block < run.count; block++) {
                add_elements(offsets, part, run.offset + block * run.stride, run.length);
            }
            end = run.offset + run.count * run.stride;
        }
        made.push_back({std::make_shared<Datatype>(Layout::of(runs).resized(0, end)), offsets});
    }
    return made.back();
}

TEST(Buffer, PiecesOfAnySizeAreTheBytesOfTheTypeMap) {
    for (unsigned seed = 0; seed < 300; seed++) {
        std::mt19937 random(seed);
        const Described described = random_type(random);
        const int64_t count = 1 + seed % 3;
        std::vector<int64_t> offsets;
        add_elements(offsets, described, 0, count);
        std::vector<std::byte> memory(count * described.type->extent());
        std::ranges::generate(memory, [&] { return std::byte(1 + random() % 255); });
        std::vector<std::byte> copy(memory.size());
        std::vector<std::byte> expected(memory.size());
        for (size_t first = 0, size = 0; first < offsets.size(); first += size) {
            size = std::min<size_t>(1 + random() % (2 + seed), offsets.size() - first);
            std::vector<std::byte> piece(size);
            Buffer::of(memory.data(), count, *described.type).pack(piece, first);
            Buffer::of(copy.data(), count, *described.type).unpack(piece, first);
            for (size_t index = 0; index < size; index++) {
                ASSERT_EQ(piece[index], memory[offsets[first + index]]) << "seed " << seed;
                expected[offsets[first + index]] = piece[index];
            }
        }
        ASSERT_EQ(copy, expected) << "seed " << seed;
    }
}

} // namespace

} // namespace barempi::mpi
