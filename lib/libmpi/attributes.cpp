#include "libmpi/attributes.h"

#include "libmpi/error.h"

#include <algorithm>

namespace barempi::mpi {

int Keyvals::add(Keyval keyval) {
    keyval.key = first_key + static_cast<int>(slots_.size());
    const auto shared = std::make_shared<Keyval>(std::move(keyval));
    slots_.push_back({shared, shared});
    return shared->key;
}

std::shared_ptr<Keyval> Keyvals::find(int key, HandleKind kind) const {
    const auto index = static_cast<size_t>(int64_t{key} - first_key);
    auto keyval = index < slots_.size() ? slots_[index].known.lock() : nullptr;
    if (!keyval || keyval->kind != kind) {
        fail(MPI_ERR_KEYVAL, "%d is not a key that the program has made for %s", key,
             kind == HandleKind::comm     ? "communicators"
             : kind == HandleKind::window ? "windows"
                                          : "datatypes");
    }
    return keyval;
}

void Keyvals::free(int key, HandleKind kind) {
    slots_[find(key, kind)->key - first_key].held.reset();
}

AttributeValue* Attributes::find(int key) {
    auto found = std::ranges::find(list_, key, [](auto& each) { return each.keyval->key; });
    return found == list_.end() ? nullptr : &found->value;
}

void Attributes::set(const void* owner, std::shared_ptr<Keyval> keyval, AttributeValue value) {
    erase(owner, keyval->key);
    list_.push_back({std::move(keyval), value});
}

/// The callback may change the list, so nothing of it is held across the call.
void Attributes::erase(const void* owner, int key) {
    auto has_key = [&](const Attribute& each) { return each.keyval->key == key; };
    const auto found = std::ranges::find_if(list_, has_key);
    if (found == list_.end()) {
        return;
    }
    Attribute attribute = *found;
    if (const auto& callback = attribute.keyval->erase) {
        if (const int code = callback(address_of(owner), key, attribute.value)) {
            fail(code, "the delete callback of attribute %d has returned %d", key, code);
        }
    }
    list_.remove_if(has_key);
}

void Attributes::erase_all(const void* owner) {
    while (!list_.empty()) {
        erase(owner, list_.back().keyval->key);
    }
}

void Attributes::copy_to(const void* owner, Attributes& other) {
    for (Attribute& attribute : std::list(list_)) {
        const Keyval& keyval = *attribute.keyval;
        std::optional<AttributeValue> copy;
        if (const int code = keyval.copy
                                 ? keyval.copy(address_of(owner), keyval.key, attribute.value, copy)
                                 : 0) {
            fail(code, "the copy callback of attribute %d has returned %d", keyval.key, code);
        }
        if (copy) {
            other.list_.push_back({attribute.keyval, *copy});
        }
    }
}

} // namespace barempi::mpi
