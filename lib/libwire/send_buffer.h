// The part of a stream of bytes that its receiver has not acknowledged, addressed by offset. It
// holds copies of short messages, and for long ones only *loans*: where their bytes can be read.
#pragma once

#include "libbase/bytes.h"

#include <array>
#include <deque>

namespace barempi::wire {

/// Memory that a link reads each time that it sends a segment of it.
class Lender {
  public:
    virtual void read(uint32_t owner, uint64_t address, MutableBytes out) = 0;

  protected:
    ~Lender() = default;
};

struct Loan {
    Lender* lender = nullptr;
    uint32_t owner = 0; ///< This and the address mean something only to the lender.
    uint64_t address = 0;
    uint64_t size = 0;
};

/// It grows and shrinks by blocks, and never moves what it holds.
class SendBuffer {
  public:
    uint64_t begin() const { return begin_; }
    uint64_t end() const { return copied_end_ + lent_; }
    /// How many of its bytes are copies.
    size_t copied() const { return copied_end_ - copied_begin_; }

    /// Appends all of the parts and then the loan, or if memory runs out, none.
    void append(std::initializer_list<Bytes> parts, const Loan& loan);
    void copy(uint64_t offset, MutableBytes out);
    /// Frees what precedes `offset`, which must lie from `begin` to `end`.
    void drop_before(uint64_t offset);

  private:
    static constexpr size_t block_size = 2 * kib;

    struct Block {
        Block() {} // NOLINT(modernize-use-equals-default): leaves `bytes` uninitialized.

        std::array<std::byte, block_size> bytes;
    };

    struct PlacedLoan : Loan {
        uint64_t offset;      ///< In the stream.
        uint64_t lent_before; ///< The size of all earlier loans.

        uint64_t end() const { return offset + size; }
    };

    /// The first loan that ends after that offset, or null.
    const PlacedLoan* loan_from(uint64_t offset) const;
    MutableBytes rest_of_block(uint64_t position);

    // The copies are a stream of their own, in which a byte has a *position*.
    std::deque<Block> blocks_; // The first holds the byte at `copied_begin_`.
    uint64_t copied_begin_ = 0;
    uint64_t copied_end_ = 0;
    std::deque<PlacedLoan> loans_;
    uint64_t lent_ = 0;
    uint64_t begin_ = 0;
};

} // namespace barempi::wire
