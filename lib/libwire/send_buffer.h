// The part of a stream of bytes that its receiver has not acknowledged, addressed by offset.
#pragma once

#include "libbase/bytes.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <deque>

namespace barempi::wire {

/// It grows and shrinks by `BlockSize` bytes, and never moves what it holds.
template <size_t BlockSize> class SendBuffer {
  public:
    uint64_t begin() const { return begin_; }
    uint64_t end() const { return end_; }

    /// Appends all of the parts, or if memory runs out, none.
    void append(std::initializer_list<Bytes> parts) {
        uint64_t end = end_;
        try {
            for (Bytes part : parts) {
                end = write(end, part);
            }
        } catch (const std::bad_alloc&) {
            blocks_.resize((end_ + BlockSize - 1) / BlockSize - begin_ / BlockSize);
            throw;
        }
        end_ = end;
    }

    void copy(uint64_t offset, MutableBytes out) {
        assert(begin_ <= offset && offset + out.size() <= end_);
        while (!out.empty()) {
            const Bytes rest = rest_of_block(offset);
            const size_t size = std::min(out.size(), rest.size());
            out = put(out, rest.first(size));
            offset += size;
        }
    }

    /// Frees what precedes `offset`, which must lie from `begin` to `end`.
    void drop_before(uint64_t offset) {
        assert(begin_ <= offset && offset <= end_);
        for (uint64_t block = begin_ / BlockSize; block < offset / BlockSize; block++) {
            blocks_.pop_front();
        }
        begin_ = offset;
    }

  private:
    struct Block {
        Block() {} // NOLINT(modernize-use-equals-default): leaves `bytes` uninitialized.

        std::array<std::byte, BlockSize> bytes;
    };

    MutableBytes rest_of_block(uint64_t offset) {
        Block& block = blocks_[offset / BlockSize - begin_ / BlockSize];
        return std::span(block.bytes).subspan(offset % BlockSize);
    }

    /// Returns the offset that follows what it wrote.
    uint64_t write(uint64_t offset, Bytes bytes) {
        while (!bytes.empty()) {
            if (offset % BlockSize == 0) {
                blocks_.emplace_back();
            }
            const MutableBytes room = rest_of_block(offset);
            const size_t size = std::min(bytes.size(), room.size());
            put(room, bytes.first(size));
            bytes = bytes.subspan(size);
            offset += size;
        }
        return offset;
    }

    std::deque<Block> blocks_; // The first holds the byte at `begin_`.
    uint64_t begin_ = 0;
    uint64_t end_ = 0;
};

} // namespace barempi::wire
