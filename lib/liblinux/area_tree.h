// What each address of a process is used for, like Linux's tree of VMAs. The areas leave no gaps,
// and neighbours of the same use are one. They are kept in a treap (Seidel and Aragon) in which a
// node knows the largest free area below it, so that every operation takes O(log n).
#pragma once

#include "libsys/abi.h"

#include <new>
#include <utility>

namespace barempi::liblinux {

struct Use {
    enum class Kind : uint8_t {
        free,
        spare, ///< Freed by the program, but still mapped.
        anonymous,
        stack, ///< Anonymous, and mapped with MAP_STACK.
        shared,
        file,   ///< A copy of a file that has never been writable.
        lent,   ///< Pages of a cached file, which all ranks share and none can write.
        edited, ///< Data that cannot be restored, such as a writable copy of a file.
    };

    Kind kind = Kind::free;
    sys::Access access = sys::Access::none;
    bool on_touch = false; ///< A page gets its memory when it is first accessed.

    bool is_unused() const { return kind == Kind::free || kind == Kind::spare; }
    bool operator==(const Use&) const = default;
};

struct Area {
    Range range;
    Use use;
};

/// `Memory::more()` gives the tree memory for further nodes, which it keeps, or an empty span if
/// there is none.
template <typename Memory> class AreaTree {
  public:
    void start(Use everywhere) {
        std::ranges::for_each(first_nodes_, [&](Node& node) { recycle(node); });
        root_ = make({{0, UINT64_MAX}, everywhere});
    }

    /// Makes sure that there are enough idle nodes for six calls of `assign`.
    [[nodiscard]] bool reserve() {
        if (idle_count_ < reserved_nodes) {
            for (MutableBytes room = Memory::more(); room.size() >= sizeof(Node);
                 room = room.subspan(sizeof(Node))) {
                recycle(*new (room.data()) Node);
            }
        }
        return idle_count_ >= reserved_nodes;
    }

    /// Sets the use of a range, which must not include address 0. This takes an idle node for each
    /// end of `range` that lies inside an area.
    void assign(Range range, Use use) {
        const Area before = at(range.begin - 1);
        const Area after = at(range.end);
        auto [lower, rest] = split(root_, before.range.begin);
        auto [replaced, upper] = split(rest, after.range.end);
        recycle_all(replaced);
        if (before.use == use) {
            range.begin = before.range.begin;
        } else {
            lower = join(lower, make({{before.range.begin, range.begin}, before.use}));
        }
        if (after.use == use) {
            range.end = after.range.end;
        } else {
            upper = join(make({{range.end, after.range.end}, after.use}), upper);
        }
        root_ = join(join(lower, make({range, use})), upper);
    }

    Area at(uint64_t address) const {
        const Node* node = root_;
        while (!node->area.range.overlaps({address, address + 1})) {
            node = address < node->area.range.begin ? node->left : node->right;
        }
        return node->area;
    }

    /// Whether `holds` is true for each area's part of `range`, in ascending order. `holds` may
    /// call `assign` for that part.
    template <typename Predicate> bool all_of(Range range, Predicate holds) const {
        while (range.begin < range.end) {
            const Area area = at(range.begin);
            const Range part{range.begin, std::min(range.end, area.range.end)};
            if (!holds(Area{part, area.use})) {
                return false;
            }
            range.begin = part.end;
        }
        return true;
    }

    /// Returns the lowest free area of at least `size` bytes. `size` must not be 0.
    std::optional<Range> first_free(uint64_t size) const {
        for (const Node* node = root_; largest_free(node) >= size;) {
            if (largest_free(node->left) >= size) {
                node = node->left;
            } else if (free_size(node->area) >= size) {
                return node->area.range;
            } else {
                node = node->right;
            }
        }
        return std::nullopt;
    }

    uint64_t total_free() const { return total_free_; }
    /// The most nodes that a search visits.
    size_t height() const { return height_of(root_); }

  private:
    static constexpr size_t reserved_nodes = 12;

    struct Node {
        Area area{};
        Node* left = nullptr; ///< In an idle node, this is the next idle one.
        Node* right = nullptr;
        uint64_t largest_free = 0;
        uint64_t priority = 0; ///< Random, and no lower than its children's.
    };

    static uint64_t free_size(const Area& area) {
        return area.use.kind == Use::Kind::free ? area.range.size() : 0;
    }

    static uint64_t largest_free(const Node* node) { return node ? node->largest_free : 0; }

    static Node* with_children(Node* node, Node* left, Node* right) {
        node->left = left;
        node->right = right;
        node->largest_free =
            std::max({free_size(node->area), largest_free(left), largest_free(right)});
        return node;
    }

    // NOLINTBEGIN(misc-no-recursion): as deep as the tree is high.

    /// Splits a tree into the areas that begin below `address`, and the others.
    static std::pair<Node*, Node*> split(Node* node, uint64_t address) {
        if (!node) {
            return {};
        }
        if (node->area.range.begin < address) {
            auto [lower, upper] = split(node->right, address);
            return {with_children(node, node->left, lower), upper};
        }
        auto [lower, upper] = split(node->left, address);
        return {lower, with_children(node, upper, node->right)};
    }

    static Node* join(Node* lower, Node* upper) {
        if (!lower || !upper) {
            return lower ? lower : upper;
        }
        return lower->priority > upper->priority
                   ? with_children(lower, lower->left, join(lower->right, upper))
                   : with_children(upper, join(lower, upper->left), upper->right);
    }

    static size_t height_of(const Node* node) {
        return node ? 1 + std::max(height_of(node->left), height_of(node->right)) : 0;
    }

    void recycle_all(Node* node) {
        if (node) {
            recycle_all(node->left);
            recycle_all(node->right);
            total_free_ -= free_size(node->area);
            recycle(*node);
        }
    }

    // NOLINTEND(misc-no-recursion)

    void recycle(Node& node) {
        node.left = std::exchange(idle_, &node);
        idle_count_++;
    }

    Node* make(Area area) {
        Node* node = std::exchange(idle_, idle_->left);
        idle_count_--;
        total_free_ += free_size(area);
        random_ = random_ * 6364136223846793005U + 1442695040888963407U; // Knuth's MMIX.
        *node = {.area = area, .largest_free = free_size(area), .priority = random_};
        return node;
    }

    std::array<Node, 128> first_nodes_{};
    Node* root_ = nullptr;
    Node* idle_ = nullptr;
    size_t idle_count_ = 0;
    uint64_t total_free_ = 0;
    uint64_t random_ = 0;
};

} // namespace barempi::liblinux
