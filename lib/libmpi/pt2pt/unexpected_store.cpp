#include "libmpi/pt2pt/unexpected_store.h"

#include "libchannel/block.h"
#include "libplatform/copy.h"

#include <cassert>

namespace barempi::mpi {

UnexpectedMessage* UnexpectedStore::keep(const UnexpectedMessage& message, Bytes data,
                                         bool is_covered) noexcept {
    const size_t size = cost(data.size());
    void* memory = ::operator new(size, std::nothrow);
    if (!memory) [[unlikely]] {
        memory = take_without_heap(size, message.is_eager, is_covered);
        if (!memory) {
            return nullptr;
        }
        in_arenas_++;
    }
    bytes_ += size;
    auto* kept = new (memory) UnexpectedMessage(message);
    sys::copy(kept->data(), data.data(), data.size());
    return kept;
}

/// Data that can stay in its own ring must leave room for an RTS, which may share the proxy's.
void* UnexpectedStore::take_without_heap(size_t size, bool has_data, bool is_covered) {
    if (is_covered) {
        return arena_.take(size);
    }
    Arena& spare = pool_.arena;
    return spare.used() <= spare.size() / (has_data ? 4 : 2) ? spare.take(size) : nullptr;
}

void UnexpectedStore::discard(UnexpectedMessage& message) noexcept {
    const size_t size = cost(message.is_eager ? message.rts.size : 0);
    assert(size <= bytes_);
    bytes_ -= size;
    if (in_arenas_ > 0) [[unlikely]] {
        for (Arena* arena : {&arena_, &pool_.arena}) {
            if (arena->holds(&message)) {
                arena->give_back(&message, size);
                in_arenas_--;
                return;
            }
        }
    }
    ::operator delete(&message);
}

size_t UnexpectedStore::raise_credit(size_t credit, size_t needed) noexcept {
    const size_t doubled = std::min(2 * std::max(credit, needed), channel::remote_window);
    if (granted_ + doubled - credit <= plenty_ && set_aside(doubled - credit)) {
        return doubled;
    }
    return credit < needed && set_aside(needed - credit) ? needed : credit;
}

/// The arena is one piece, so that no room is lost between two. It is empty unless the heap has
/// been full, and so it can grow by being replaced.
bool UnexpectedStore::set_aside(size_t more) noexcept try {
    if (granted_ + more > arena_.size()) {
        if (arena_.used() > 0) {
            return false;
        }
        arena_ = Arena(std::max(granted_ + more, arena_.size() + arena_.size() / 4));
    }
    granted_ += more;
    return true;
} catch (const std::bad_alloc&) {
    return false;
}

} // namespace barempi::mpi
