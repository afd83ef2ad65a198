#include "libmpi/io/view.h"

#include "libmpi/datatype/buffer.h"

#include <algorithm>

namespace barempi::mpi::io {
namespace {

void append(std::vector<FilePiece>& pieces, FilePiece piece) {
    if (!pieces.empty() && pieces.back().end() == piece.offset) {
        pieces.back().size += piece.size;
    } else {
        pieces.push_back(piece);
    }
}

int64_t checked_offset(__int128_t offset) {
    if (offset > INT64_MAX / 2) {
        fail(MPI_ERR_ARG, "the offset is beyond any file");
    }
    return static_cast<int64_t>(offset);
}

/// The class of the error is the one that programs know from ROMIO.
std::vector<FilePiece> blocks_of(const Datatype& type, const char* name, bool may_overlap) {
    std::vector<FilePiece> blocks;
    int64_t least = 0;
    Buffer::of(nullptr, 1, type).for_each_block([&](uint64_t address, size_t size) {
        const FilePiece block{static_cast<int64_t>(address), static_cast<int64_t>(size)};
        if (block.offset < least || type.extent() < 0) {
            fail(MPI_ERR_IO,
                 "the %s's displacements are negative, go backward, or overlap in a file "
                 "that can be written",
                 name);
        }
        least = may_overlap ? block.offset : block.end();
        append(blocks, block);
        return true;
    });
    return blocks;
}

} // namespace

View::View(int64_t displacement, const Datatype& etype, const Datatype& filetype,
           const Representation& representation, bool is_read_only)
    : displacement(checked_offset(displacement)), etype(etype.shared_from_this()),
      filetype(filetype.shared_from_this()), representation(&representation),
      etype_size_(representation.in_file(etype)->size) {
    const DatatypePointer tile = representation.in_file(filetype);
    tile_size_ = tile->size;
    tile_extent_ = tile->extent();
    if (tile_size_ == 0) {
        return;
    }
    if (etype_size_ == 0 || tile_size_ % etype_size_ != 0) {
        fail(MPI_ERR_TYPE, "the filetype is not made of whole etypes");
    }
    blocks_of(etype, "etype", is_read_only);
    blocks_ = blocks_of(*tile, "filetype", is_read_only);
    for (int64_t before = 0; const FilePiece& block : blocks_) {
        starts_.push_back(std::exchange(before, before + block.size));
    }
}

int64_t View::etypes_in(int64_t size) const {
    if (size > 0 && (etype_size_ == 0 || size % etype_size_ != 0)) {
        fail(MPI_ERR_TYPE, "%ld bytes are not whole etypes of %ld bytes", size, etype_size_);
    }
    return size > 0 ? size / etype_size_ : 0;
}

std::vector<FilePiece> View::pieces(int64_t position, int64_t size) const {
    std::vector<FilePiece> all;
    if (tile_size_ == 0 || size == 0) {
        return all;
    }
    const int64_t first = checked_offset(__int128_t{position} * etype_size_);
    checked_offset(displacement + __int128_t{(first + size) / tile_size_} * tile_extent_);
    int64_t tile = displacement + first / tile_size_ * tile_extent_;
    size_t index = std::ranges::upper_bound(starts_, first % tile_size_) - starts_.begin() - 1;
    int64_t skipped = first % tile_size_ - starts_[index];
    if (blocks_.size() == 1 && tile_size_ == tile_extent_) {
        return {{tile + blocks_[0].offset + skipped, size}};
    }
    while (size > 0) {
        const int64_t taken = std::min(size, blocks_[index].size - skipped);
        append(all, {tile + blocks_[index].offset + std::exchange(skipped, 0), taken});
        size -= taken;
        if (++index == blocks_.size()) {
            index = 0;
            tile += tile_extent_;
        }
    }
    return all;
}

int64_t View::byte_offset(int64_t position) const {
    return tile_size_ == 0 ? displacement : pieces(position, 1)[0].offset;
}

int64_t View::end_of(int64_t file_size) const {
    if (tile_size_ == 0 || tile_extent_ == 0) {
        return 0;
    }
    int64_t low = 0;
    int64_t high = (file_size / tile_extent_ + 1) * (tile_size_ / etype_size_);
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        byte_offset(middle) < file_size ? low = middle + 1 : high = middle;
    }
    return low;
}

} // namespace barempi::mpi::io
