#include "libmpi/message_store.h"

#include "libchannel/block.h"
#include "libplatform/copy.h"

namespace barempi::mpi {

Unmatched* MessageStore::keep(const Unmatched& message, Bytes data, bool is_promised) noexcept {
    const size_t size = cost(data.size());
    void* memory = ::operator new(size, std::nothrow);
    if (!memory) [[unlikely]] {
        // Data that can stay in its ring must leave room for offers, which may share the proxy's.
        Reserve& spare = bookkeeping().reserve;
        const bool may_borrow = spare.used() <= spare.size() / (message.has_data ? 4 : 2);
        memory = is_promised ? reserve_.take(size) : may_borrow ? spare.take(size) : nullptr;
        if (!memory) {
            return nullptr;
        }
        in_reserves_++;
    }
    bytes_ += size;
    auto* kept = new (memory) Unmatched(message);
    sys::copy(kept->data(), data.data(), data.size());
    return kept;
}

void MessageStore::discard(Unmatched& message) noexcept {
    const size_t size = cost(message.has_data ? message.offer.size : 0);
    bytes_ -= size;
    if (in_reserves_ > 0) [[unlikely]] {
        for (Reserve* reserve : {&reserve_, &bookkeeping().reserve}) {
            if (reserve->holds(&message)) {
                reserve->give_back(&message, size);
                in_reserves_--;
                return;
            }
        }
    }
    ::operator delete(&message);
}

size_t MessageStore::raise(size_t promise, size_t needed) noexcept {
    const size_t doubled = std::min(2 * std::max(promise, needed), channel::remote_window);
    if (promised_ + doubled - promise <= plenty_ && set_aside(doubled - promise)) {
        return doubled;
    }
    return promise < needed && set_aside(needed - promise) ? needed : promise;
}

/// The reserve is one piece, so that no message is lost between two. It holds nothing but in times
/// of need, and so it grows by being replaced.
bool MessageStore::set_aside(size_t more) noexcept try {
    if (promised_ + more > reserve_.size()) {
        if (reserve_.used() > 0) {
            return false;
        }
        reserve_ = Reserve(std::max(promised_ + more, reserve_.size() + reserve_.size() / 4));
    }
    promised_ += more;
    return true;
} catch (const std::bad_alloc&) {
    return false;
}

} // namespace barempi::mpi
