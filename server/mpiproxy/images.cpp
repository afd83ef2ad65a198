#include "server/mpiproxy/images.h"

#include "libimage/elf.h"
#include "server/mpiproxy/failure.h"

#include <cassert>
#include <lz4frame.h>

namespace barempi::proxy {
namespace {

uint64_t footprint(const Image& image) {
    return align_up(image->bytes().size(), sys::page_size);
}

auto make_context() {
    LZ4F_dctx* context = nullptr;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)) != 0) {
        throw std::bad_alloc();
    }
    return std::unique_ptr<LZ4F_dctx, size_t (*)(LZ4F_dctx*)>(context,
                                                              LZ4F_freeDecompressionContext);
}

/// The size that a frame's header announces.
uint64_t content_size(Bytes frame) {
    LZ4F_frameInfo_t info{};
    size_t size = frame.size();
    const size_t result = LZ4F_getFrameInfo(make_context().get(), &info, frame.data(), &size);
    return LZ4F_isError(result) != 0 ? 0 : info.contentSize;
}

} // namespace

ImageCache::ImageCache(core::CoreClient& core)
    : core_(core), capacity_(core.resources().total_memory / 2) {}

Image ImageCache::find(const wire::ContentHash& hash) {
    const auto found = by_hash_.find(hash);
    if (found == by_hash_.end()) {
        return nullptr;
    }
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->image;
}

void ImageCache::add(const wire::ContentHash& hash, Image image) {
    if (footprint(image) <= capacity_ && !by_hash_.contains(hash)) {
        Entries added({{hash, std::move(image)}}, &pool_);
        by_hash_.emplace(hash, added.begin());
        size_ += footprint(added.front().image);
        entries_.splice(entries_.begin(), added);
    }
    // Evicting an image that is in use frees nothing now, so that is the last resort.
    auto is_full = [&] { return size_ > capacity_ || entries_.size() > core::most_cached_files; };
    for (auto entry = entries_.end(); is_full() && entry != entries_.begin();) {
        if ((--entry)->image.use_count() == 1) {
            entry = evict(entry);
        }
    }
    while (is_full()) {
        evict(std::prev(entries_.end()));
    }
}

ImageCache::Entries::iterator ImageCache::evict(Entries::iterator entry) {
    size_ -= footprint(entry->image);
    by_hash_.erase(entry->hash);
    return entries_.erase(entry);
}

bool ImageCache::evict_unused() {
    const size_t before = entries_.size();
    for (auto entry = entries_.begin(); entry != entries_.end();) {
        entry = entry->image.use_count() == 1 ? evict(entry) : std::next(entry);
    }
    return entries_.size() < before;
}

Image ImageCache::make_image(size_t size) {
    do {
        if (auto memory = core_.reserve(size)) {
            return std::allocate_shared<core::SharedMemory>(
                std::pmr::polymorphic_allocator<>(&pool_), std::move(*memory));
        }
    } while (evict_unused());
    throw too_large("the program", size, core_.resources().free_memory);
}

void ImageCache::commit(Range slice) {
    while (!core_.commit(slice)) {
        if (!evict_unused()) {
            throw JobFailure(Reason::no_memory, "the program");
        }
    }
}

core::SharedMemory ImageCache::allocate(size_t size, sys::Placement placement,
                                        const std::string& purpose) {
    do {
        if (auto memory = core_.allocate(size, placement)) {
            return std::move(*memory);
        }
    } while (evict_unused());
    throw JobFailure(Reason::no_memory, purpose);
}

ImageBuilder::ImageBuilder(ImageCache& cache, uint64_t size)
    : cache_(cache), context_(make_context()) {
    if (size == 0 || size > image::largest_program) {
        throw JobFailure(Reason::bad_program, "it is empty or larger than 256 MiB");
    }
    memory_ = cache.make_image(size);
}

ImageBuilder::ImageBuilder(ImageCache& cache, Bytes frame)
    : ImageBuilder(cache, content_size(frame)) {
    input_ = frame;
    has_whole_frame_ = true;
}

void ImageBuilder::add(Bytes piece) {
    assert(!has_whole_frame_ && input_.size() <= received_.size());
    received_.erase(received_.begin(), received_.end() - std::ssize(input_));
    received_.insert(received_.end(), piece.begin(), piece.end());
    input_ = received_;
}

/// Even without input, LZ4 may have output left if the committed memory was full at the last step.
bool ImageBuilder::needs_input() const {
    return input_.empty() && (done_ < committed_ || done_ == memory_->bytes().size());
}

Image ImageBuilder::step() {
    const MutableBytes all = memory_->bytes();
    if (done_ == committed_ && done_ < all.size()) {
        cache_.commit(memory_->slice_at(committed_));
        committed_ = std::min(committed_ + core::slice_size, all.size());
    }
    assert(done_ <= committed_ && committed_ <= all.size());
    LZ4F_decompressOptions_t options{};
    options.stableDst = 1;
    size_t written = committed_ - done_;
    size_t read = input_.size();
    const size_t more = LZ4F_decompress(context_.get(), all.data() + done_, &written, input_.data(),
                                        &read, &options);
    done_ += written;
    input_ = input_.subspan(read);
    if (more == 0 && done_ == all.size()) {
        return memory_;
    }
    if (LZ4F_isError(more) != 0 || more == 0 || (read + written == 0 && !input_.empty())) {
        throw JobFailure(Reason::bad_program, "its LZ4 frame is damaged");
    }
    if (has_whole_frame_ && needs_input()) {
        throw JobFailure(Reason::bad_program, "its LZ4 frame is cut short");
    }
    return nullptr;
}

} // namespace barempi::proxy
