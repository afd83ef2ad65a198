#include "libwire/send_buffer.h"

#include <algorithm>
#include <cassert>

namespace barempi::wire {

MutableBytes SendBuffer::rest_of_block(uint64_t position) {
    Block& block = blocks_[position / block_size - copied_begin_ / block_size];
    return std::span(block.bytes).subspan(position % block_size);
}

void SendBuffer::append(std::initializer_list<Bytes> parts, const Loan& loan) try {
    uint64_t position = copied_end_;
    for (Bytes part : parts) {
        while (!part.empty()) {
            if (position % block_size == 0) {
                blocks_.emplace_back();
            }
            const MutableBytes room = rest_of_block(position);
            const size_t size = std::min(part.size(), room.size());
            put(room, part.first(size));
            part = part.subspan(size);
            position += size;
        }
    }
    if (loan.size > 0) {
        loans_.push_back({loan, position + lent_, lent_});
        lent_ += loan.size;
    }
    copied_end_ = position;
} catch (const std::bad_alloc&) {
    blocks_.resize(align_up(copied_end_, block_size) / block_size - copied_begin_ / block_size);
    throw;
}

const SendBuffer::PlacedLoan* SendBuffer::loan_from(uint64_t offset) const {
    const auto found = std::ranges::upper_bound(loans_, offset, {}, &PlacedLoan::end);
    return found == loans_.end() ? nullptr : &*found;
}

void SendBuffer::copy(uint64_t offset, MutableBytes out) {
    assert(begin_ <= offset && offset + out.size() <= end());
    for (size_t size = 0; !out.empty(); out = out.subspan(size), offset += size) {
        const PlacedLoan* loan = loan_from(offset);
        if (loan && loan->offset <= offset) {
            size = std::min(out.size(), loan->end() - offset);
            loan->lender->read(loan->owner, loan->address + offset - loan->offset, out.first(size));
        } else {
            const Bytes rest = rest_of_block(offset - (loan ? loan->lent_before : lent_));
            size = std::min({out.size(), rest.size(), loan ? loan->offset - offset : SIZE_MAX});
            put(out, rest.first(size));
        }
    }
}

void SendBuffer::drop_before(uint64_t offset) {
    assert(begin_ <= offset && offset <= end());
    while (!loans_.empty() && loans_.front().end() <= offset) {
        loans_.pop_front();
    }
    const uint64_t position =
        loans_.empty() ? offset - lent_
                       : std::min(offset, loans_.front().offset) - loans_.front().lent_before;
    for (uint64_t block = copied_begin_ / block_size; block < position / block_size; block++) {
        blocks_.pop_front();
    }
    copied_begin_ = position;
    begin_ = offset;
}

} // namespace barempi::wire
