// What a program caches on a communicator, a datatype or a window, and the keys with their
// callbacks.
#pragma once

#include "libmpi/base/caller_abi.h"

#include <functional>
#include <list>
#include <optional>
#include <unordered_map>

namespace barempi::mpi {

/// C stores a pointer. Fortran stores an integer, of which C then gets the address.
struct AttributeValue {
    intptr_t bits = 0;
    bool is_integer = false;

    void* for_c() { return is_integer ? &bits : reinterpret_cast<void*>(bits); }
};

struct Keyval {
    /// Both return an error code. `copy` leaves `out` empty if the new object is not to have it.
    using Copy = std::function<int(uintptr_t owner, int key, AttributeValue& in,
                                   std::optional<AttributeValue>& out)>;
    using Erase = std::function<int(uintptr_t owner, int key, AttributeValue& value)>;

    HandleKind kind;
    Copy copy;
    Erase erase;
    int key = 0;
    const CallerAbi* abi = caller_abi;
};

/// A key stays valid after the program has freed it, for as long as an attribute has it.
class Keyvals {
  public:
    int add(Keyval keyval);
    /// Throws unless it is a key of the program's for that kind of object.
    std::shared_ptr<Keyval> find(int key, HandleKind kind) const;
    void free(int key, HandleKind kind);

  private:
    struct Slot {
        std::shared_ptr<Keyval> held;
        std::weak_ptr<Keyval> known;
    };

    using Table = HandleTable<void*, Slot, HandleKind::keyval>;

    /// Each Keyval leaves it when it ends, unless the table has ended first.
    std::shared_ptr<Table> table_ = std::make_shared<Table>();
};

/// Each function that takes the `owner` calls back, and throws the error that a callback returns.
class Attributes {
  public:
    Attributes() = default;
    Attributes(Attributes&&) = default; // A copy's index would point into the original.

    AttributeValue* find(int key);
    void set(const void* owner, std::shared_ptr<Keyval> keyval, AttributeValue value);
    void erase(const void* owner, int key);
    /// The newest first.
    void erase_all(const void* owner);
    void copy_to(const void* owner, Attributes& other);

  private:
    struct Attribute {
        std::shared_ptr<Keyval> keyval;
        AttributeValue value;
    };

    void append(Attribute attribute);
    void forget(int key);

    std::list<Attribute> list_; // The oldest first. Programs hold pointers into it.
    std::unordered_map<int, std::list<Attribute>::iterator> by_key_;
};

} // namespace barempi::mpi
