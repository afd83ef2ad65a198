// An intrusive doubly linked list: no allocation, removal in constant time, empty when zeroed.
#pragma once

#include <cstddef>

namespace barempi {

template <typename T> struct ListHook {
    T* previous = nullptr;
    T* next = nullptr;
};

template <typename T, ListHook<T> T::*Hook> class List {
  public:
    bool empty() const { return first_ == nullptr; }
    T* first() const { return first_; }
    static T* after(const T& item) { return (item.*Hook).next; }

    void push_back(T& item) { insert_before(nullptr, item); }
    void push_front(T& item) { insert_before(first_, item); }

    /// A null `successor` is the end of the list.
    void insert_before(T* successor, T& item) {
        T*& backward = successor ? (successor->*Hook).previous : last_;
        item.*Hook = {backward, successor};
        (backward ? (backward->*Hook).next : first_) = &item;
        backward = &item;
    }

    void remove(T& item) {
        auto [previous, next] = item.*Hook;
        (previous ? (previous->*Hook).next : first_) = next;
        (next ? (next->*Hook).previous : last_) = previous;
    }

    T* pop_front() {
        T* item = first_;
        if (item) {
            remove(*item);
        }
        return item;
    }

    template <typename Predicate> T* find(Predicate matches) const {
        T* item = first_;
        while (item && !matches(*item)) {
            item = after(*item);
        }
        return item;
    }

    size_t count() const {
        size_t count = 0;
        for (T* item = first_; item; item = after(*item)) {
            count++;
        }
        return count;
    }

  private:
    T* first_ = nullptr;
    T* last_ = nullptr;
};

} // namespace barempi
