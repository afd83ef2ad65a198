// Receives or messages in the order of their arrival, searched by context and tag.
//
// Nearly always the first one fits, so this is a plain list. One that has been searched far again
// and again gets an index, until it is next empty.
#pragma once

#include "libbase/list.h"
#include "libmpi/pt2pt/envelope.h"

#include <map>
#include <memory>
#include <tuple>

namespace barempi::mpi {

/// A `T` has an `envelope` and an `age`, which grows along the queue. Either the items or what is
/// sought may have MPI_ANY_TAG, as `T::has_wildcards` says.
template <typename T, ListHook<T> T::*Hook> class MatchQueue {
  public:
    const List<T, Hook>& list() const { return list_; }

    void push_back(T& item) {
        list_.push_back(item);
        if (index_) [[unlikely]] {
            add_to_index(item);
        }
    }

    void remove(T& item) {
        list_.remove(item);
        if (index_) [[unlikely]] {
            remove_from_index(item);
        }
    }

    /// Returns the oldest item that fits, or null.
    T* find(const Envelope& sought) {
        T* first = list_.first();
        return !first || fits(*first, sought) ? first : search(sought);
    }

  private:
    using Index = std::map<std::tuple<ContextId, int32_t, uint64_t>, T*>; // Context, tag and age.

    static bool fits(const T& item, const Envelope& sought) {
        return item.envelope.context == sought.context &&
               (item.envelope.tag == sought.tag ||
                (T::has_wildcards ? item.envelope.tag : sought.tag) == MPI_ANY_TAG);
    }

    [[gnu::noinline]] T* search(const Envelope& sought) noexcept {
        constexpr unsigned long_search = 64;
        constexpr unsigned most_long_searches = 16;
        if (index_) {
            T* exact = oldest_under(sought.context, sought.tag);
            T* any = T::has_wildcards ? oldest_under(sought.context, MPI_ANY_TAG) : nullptr;
            return any && (!exact || any->age < exact->age) ? any : exact;
        }
        size_t steps = 0;
        T* found = list_.find([&](const T& item) { return steps++, fits(item, sought); });
        if (steps > long_search && ++long_searches_ % most_long_searches == 0) {
            index_ = std::make_unique<Index>();
            for (T* item = list_.first(); item && index_; item = list_.after(*item)) {
                add_to_index(*item);
            }
        }
        return found;
    }

    T* oldest_under(ContextId context, int32_t tag) const {
        const auto found = index_->lower_bound({context, tag, 0});
        return found != index_->end() && get<0>(found->first) == context &&
                       get<1>(found->first) == tag
                   ? found->second
                   : nullptr;
    }

    /// If memory runs out the index is dropped, since the list alone gives the right answers.
    [[gnu::noinline]] void add_to_index(T& item) try {
        (*index_)[{item.envelope.context, item.envelope.tag, item.age}] = &item;
        if (!T::has_wildcards) {
            (*index_)[{item.envelope.context, MPI_ANY_TAG, item.age}] = &item;
        }
    } catch (const std::bad_alloc&) {
        index_.reset();
    }

    [[gnu::noinline]] void remove_from_index(const T& item) {
        index_->erase({item.envelope.context, item.envelope.tag, item.age});
        index_->erase({item.envelope.context, MPI_ANY_TAG, item.age});
        if (list_.empty()) {
            index_.reset();
        }
    }

    List<T, Hook> list_;
    std::unique_ptr<Index> index_;
    unsigned long_searches_ = 0;
};

} // namespace barempi::mpi
