#include "libmpi/base/attributes.h"

#include "libmpi/base/error.h"

namespace barempi::mpi {

int Keyvals::add(Keyval keyval) {
    auto end = [weak_table = std::weak_ptr(table_)](const Keyval* ended) {
        const auto table = weak_table.lock();
        if (auto* slot = table ? table->find(pointer_to(ended->key)) : nullptr) {
            table->remove(*slot);
        }
        delete ended;
    };
    const std::shared_ptr<Keyval> shared(new Keyval(std::move(keyval)), end);
    auto& slot = table_->add();
    slot.known = slot.held = shared;
    return shared->key = static_cast<int>(slot.id);
}

std::shared_ptr<Keyval> Keyvals::find(int key, HandleKind kind) const {
    const auto* slot = table_->find(pointer_to(key));
    auto keyval = slot ? slot->known.lock() : nullptr;
    if (!keyval || keyval->kind != kind) {
        fail(MPI_ERR_KEYVAL, "%d is not a key for %s, or has been freed", key,
             kind == HandleKind::comm     ? "communicators"
             : kind == HandleKind::window ? "windows"
                                          : "datatypes");
    }
    return keyval;
}

void Keyvals::free(int key, HandleKind kind) {
    const auto keyval = find(key, kind);
    table_->find(pointer_to(key))->held.reset();
}

AttributeValue* Attributes::find(int key) {
    const auto found = by_key_.find(key);
    return found == by_key_.end() ? nullptr : &found->second->value;
}

/// If memory runs out, neither container changes.
void Attributes::append(Attribute attribute) {
    std::list<Attribute> added{std::move(attribute)};
    by_key_[added.front().keyval->key] = added.begin();
    list_.splice(list_.end(), added);
}

void Attributes::forget(int key) {
    if (const auto place = by_key_.extract(key)) {
        list_.erase(place.mapped());
    }
}

void Attributes::set(const void* owner, std::shared_ptr<Keyval> keyval, AttributeValue value) {
    erase(owner, keyval->key);
    append({std::move(keyval), value});
}

/// The callback may change the list, so nothing of it is held across the call.
void Attributes::erase(const void* owner, int key) {
    const auto found = by_key_.find(key);
    if (found == by_key_.end()) {
        return;
    }
    Attribute attribute = *found->second;
    if (const Keyval& keyval = *attribute.keyval; keyval.erase) {
        const uintptr_t handle = keyval.abi->their_handle(keyval.kind, address_of(owner));
        if (const int code = keyval.erase(handle, key, attribute.value)) {
            fail(keyval.abi->our_error(code), "the delete callback of attribute %d has returned %d",
                 key, code);
        }
    }
    forget(key);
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
        const uintptr_t handle = keyval.abi->their_handle(keyval.kind, address_of(owner));
        if (const int code =
                keyval.copy ? keyval.copy(handle, keyval.key, attribute.value, copy) : 0) {
            fail(keyval.abi->our_error(code), "the copy callback of attribute %d has returned %d",
                 keyval.key, code);
        }
        if (copy) {
            other.append({attribute.keyval, *copy});
        }
    }
}

} // namespace barempi::mpi
