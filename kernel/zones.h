// Physical memory as zones, each of which is near one NUMA node and has its own allocator.
#pragma once

#include "kernel/frame_allocator.h"

namespace barempi::kernel {

enum class NumaNode : uint32_t { any = UINT32_MAX };

/// The memory from `begin` up to the next such boundary belongs to `node`.
struct NumaBoundary {
    Physical begin;
    NumaNode node{};
};

class Zones {
  public:
    /// `bitmap` is zeroed, and covers all memory. `boundaries` ascend.
    void divide(std::span<uint64_t> bitmap, std::span<const NumaBoundary> boundaries) {
        Physical begin{};
        for (size_t index = 0; !bitmap.empty(); index++) {
            const bool is_last = index + 1 >= boundaries.size() || count_ + 1 == zones_.size();
            const NumaNode node = boundaries.empty() ? NumaNode{} : boundaries[index].node;
            if (!is_last && boundaries[index + 1].node == node) {
                continue;
            }
            const uint64_t words = is_last
                                       ? bitmap.size()
                                       : FrameAllocator::words_for(boundaries[index + 1].begin) -
                                             FrameAllocator::words_for(begin);
            const auto part = bitmap.first(std::min(words, bitmap.size()));
            zones_[count_] = {FrameAllocator(part, begin), node};
            begin = {zones_[count_++].frames.range().end};
            bitmap = bitmap.subspan(part.size());
        }
    }

    /// Returns the first run that `take(allocator)` gets: from the zones of `near`, or else from
    /// the others, the lowest first.
    template <typename Take> std::optional<FrameRun> allocate(NumaNode near, Take take) {
        for (const bool is_near : {true, false}) {
            for (Zone& zone : zones()) {
                if (auto run = (zone.node == near) == is_near ? take(zone.frames) : std::nullopt) {
                    free_pages_ -= run->size / page_size;
                    return run;
                }
            }
        }
        return std::nullopt;
    }

    void free(FrameRun run) {
        free_pages_ += run.size / page_size;
        for (Zone& zone : zones()) {
            const uint64_t room =
                zone.frames.range().end - std::min(zone.frames.range().end, run.first.value);
            // The last zone gets all that is left, and so notices what is no RAM.
            const uint64_t size = &zone == &zones().back() ? run.size : std::min(run.size, room);
            if (size > 0) {
                zone.frames.free({run.first, size});
                run = {run.first + size, run.size - size};
            }
        }
    }

    uint64_t free_pages() const { return free_pages_; }

  private:
    struct Zone {
        FrameAllocator frames;
        NumaNode node{};
    };

    std::span<Zone> zones() { return {zones_.data(), count_}; }

    std::array<Zone, 16> zones_{};
    size_t count_ = 0;
    uint64_t free_pages_ = 0;
};

} // namespace barempi::kernel
