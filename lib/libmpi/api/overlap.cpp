#include "libmpi/api/overlap.h"

#include "libbase/range_set.h"

#include <vector>

namespace barempi::mpi::api {

namespace {

class OverlapSearch {
  public:
    void add(const Buffer& buffer, bool is_received) {
        buffer.for_each_block([&](uint64_t address, size_t size) {
            if (size > 0) {
                pieces_.push_back({{address, address + size}, is_received});
            }
            return true;
        });
    }

    void finish() {
        std::ranges::sort(pieces_, {}, [](const Piece& piece) { return piece.range.begin; });
        std::array<uint64_t, 2> ends{}; // Of all that has begun so far, on each side.
        for (const auto& [range, is_received] : pieces_) {
            if (range.begin < ends[is_received ? 0 : 1]) {
                fail(MPI_ERR_BUFFER,
                     "the send and receive buffers overlap at %p; give two buffers, or "
                     "MPI_IN_PLACE where the call takes it",
                     pointer_to<void>(range.begin));
            }
            ends[is_received ? 1 : 0] = std::max(ends[is_received ? 1 : 0], range.end);
        }
    }

  private:
    struct Piece {
        Range range;
        bool is_received;
    };

    std::vector<Piece> pieces_;
};

} // namespace

[[gnu::noinline]] void refuse_overlap(Schedule& schedule, const BlockLayout& out, size_t out_count,
                                      const BlockLayout& in, size_t in_count) try {
    if (out.base == MPI_IN_PLACE || in.base == MPI_IN_PLACE) {
        return;
    }
    OverlapSearch search;
    for (size_t index = 0; index < out_count; index++) {
        search.add(out.block(index), false);
    }
    for (size_t index = 0; index < in_count; index++) {
        search.add(in.block(index), true);
    }
    search.finish();
} catch (const Error&) {
    schedule.withdraw();
    throw;
}

[[gnu::noinline]] void refuse_overlap(const Buffer& out, const Buffer& in) {
    OverlapSearch search;
    search.add(out, false);
    search.add(in, true);
    search.finish();
}

} // namespace barempi::mpi::api
