// Programs and cached files as the node keeps them: decompressed once, in shared memory from which
// all ranks run.
#pragma once

#include "libcore/core_client.h"
#include "libwire/key.h"

#include <list>
#include <map>
#include <memory_resource>

struct LZ4F_dctx_s;

namespace barempi::proxy {

using Image = std::shared_ptr<const core::SharedMemory>;

/// Keeps the images of earlier jobs. One that a job uses stays in memory even if it is evicted.
class ImageCache {
  public:
    /// It holds at most half of the node's memory, and gives way to any job that needs that.
    explicit ImageCache(core::CoreClient& core);

    Image find(const wire::ContentHash& hash);
    void add(const wire::ContentHash& hash, Image image);
    /// Frees the images that no job uses. Returns whether there were any.
    bool evict_unused();
    uint64_t size() const { return size_; }

    /// Reserves addresses for a program. `commit` then gives them memory, a slice at a time. Both
    /// throw JobFailure.
    Image make_image(size_t size);
    void commit(Range slice);
    /// Allocates memory for a job, and evicts programs if that takes it. Throws JobFailure.
    core::SharedMemory allocate(size_t size, sys::Placement placement, const std::string& purpose);

  private:
    struct Entry {
        wire::ContentHash hash;
        Image image;
    };

    using Entries = std::pmr::list<Entry>;

    Entries::iterator evict(Entries::iterator entry);

    core::CoreClient& core_;
    uint64_t capacity_;
    uint64_t size_ = 0;
    // Entries outlive their jobs, so they have an arena of their own. On the heap, one would keep
    // the memory below it from being trimmed. Further chunks are so large that malloc maps them.
    std::vector<std::byte> arena_ = std::vector<std::byte>(32 * kib);
    std::pmr::monotonic_buffer_resource further_chunks_{256 * kib};
    std::pmr::monotonic_buffer_resource chunks_{arena_.data(), arena_.size(), &further_chunks_};
    std::pmr::unsynchronized_pool_resource pool_{&chunks_};
    Entries entries_{&pool_}; // The most recently used first.
    std::pmr::map<wire::ContentHash, Entries::iterator> by_hash_{&pool_};
};

/// Decompresses an LZ4 frame a slice at a time, so that a large program holds nothing else up.
/// Throws JobFailure.
class ImageBuilder {
  public:
    /// Builds a program of this size from a frame that arrives through `add`.
    ImageBuilder(ImageCache& cache, uint64_t size);
    /// Builds a program from a whole frame, which must outlive the builder.
    ImageBuilder(ImageCache& cache, Bytes frame);

    bool has_whole_frame() const { return has_whole_frame_; }
    /// Takes the next piece of the frame. A builder that has the whole frame takes none.
    void add(Bytes piece);
    /// Returns the image once the frame has ended.
    Image step();
    /// Whether `step` can get no further before the next `add`.
    bool needs_input() const;

  private:
    ImageCache& cache_;
    Image memory_;
    std::unique_ptr<LZ4F_dctx_s, size_t (*)(LZ4F_dctx_s*)> context_;
    std::vector<std::byte> received_;
    Bytes input_; // What is left of `received_`, or of the whole frame.
    bool has_whole_frame_ = false;
    size_t committed_ = 0;
    size_t done_ = 0;
};

} // namespace barempi::proxy
