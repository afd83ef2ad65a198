// An intrusive pairing heap (Fredman, Sedgewick, Sleator and Tarjan): adding an item takes constant
// time, and removing any takes O(log n), amortized. It allocates nothing, and is empty when zeroed.
#pragma once

#include <utility>

namespace barempi {

template <typename T> struct HeapHook {
    T* child = nullptr;    ///< The first of its children.
    T* next = nullptr;     ///< Its next sibling.
    T* previous = nullptr; ///< Its previous sibling, or its parent if it is the first child.
};

/// `Key` points to the member by which items are ordered.
template <typename T, HeapHook<T> T::*Hook, auto Key> class PairingHeap {
  public:
    bool empty() const { return root_ == nullptr; }
    /// An item with the lowest key.
    T* first() const { return root_; }

    void push(T& item) {
        item.*Hook = {};
        root_ = meld(root_, &item);
    }

    void remove(T& item) {
        const auto [child, next, previous] = item.*Hook;
        if (&item == root_) {
            root_ = nullptr;
        } else {
            (hook(previous).child == &item ? hook(previous).child : hook(previous).next) = next;
            if (next) {
                hook(next).previous = previous;
            }
        }
        root_ = meld(root_, meld_siblings(child));
    }

  private:
    static HeapHook<T>& hook(T* item) { return item->*Hook; }

    /// Merges two heaps, of which either may be empty. A root's `next` and `previous` mean nothing.
    static T* meld(T* upper, T* lower) {
        if (!upper || !lower) {
            return upper ? upper : lower;
        }
        if (lower->*Key < upper->*Key) {
            std::swap(upper, lower);
        }
        hook(lower).previous = upper;
        hook(lower).next = std::exchange(hook(upper).child, lower);
        if (T* sibling = hook(lower).next) {
            hook(sibling).previous = lower;
        }
        return upper;
    }

    /// Melds a list of siblings in pairs from left to right, and then the pairs from right to left.
    static T* meld_siblings(T* sibling) {
        T* pairs = nullptr;
        while (sibling) {
            T* partner = hook(sibling).next;
            T* rest = partner ? hook(partner).next : nullptr;
            T* pair = meld(sibling, partner);
            hook(pair).next = std::exchange(pairs, pair);
            sibling = rest;
        }
        T* all = nullptr;
        while (pairs) {
            all = meld(all, std::exchange(pairs, hook(pairs).next));
        }
        return all;
    }

    T* root_ = nullptr;
};

} // namespace barempi
