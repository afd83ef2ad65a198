// Attributes and their keys, in C.
#include "libmpi/bindings/caching.h"

#include <climits>

namespace barempi::mpi {

/// Every communicator has them, though the standard promises them only of the world.
AttributeValue* predefined_attribute(MPI_Comm /*comm*/, int key) {
    if (key < MPI_TAG_UB || key > MPI_UNIVERSE_SIZE) {
        return nullptr;
    }
    static std::array<AttributeValue, MPI_UNIVERSE_SIZE - MPI_TAG_UB + 1> values;
    const formats::World& world = Attachment::get().facts().world;
    const intptr_t value = key == MPI_TAG_UB          ? INT_MAX
                           : key == MPI_IO            ? MPI_ANY_SOURCE
                           : key == MPI_HOST          ? MPI_PROC_NULL
                           : key == MPI_APPNUM        ? intptr_t{world.program}
                           : key == MPI_UNIVERSE_SIZE ? intptr_t{world.universe_size}
                           : key == MPI_LASTUSEDCODE  ? runtime().last_error_code
                                                      : 0;
    return &(values[key - MPI_TAG_UB] = {value, true});
}

namespace {

template <typename Handle>
int create_key(const char* function, int (*copy)(Handle, int, void*, void*, void*, int*),
               int (*erase)(Handle, int, void*, void*), int* keyval, void* extra) {
    return guarded(function, [&] {
        Keyval made{kind_of<Handle>, {}, {}};
        if (reinterpret_cast<uintptr_t>(copy) == reinterpret_cast<uintptr_t>(MPI_COMM_DUP_FN)) {
            made.copy = [](uintptr_t, int, AttributeValue& in, auto& out) {
                out = in;
                return MPI_SUCCESS;
            };
        } else if (copy) {
            made.copy = [=](uintptr_t owner, int key, AttributeValue& in, auto& out) {
                void* value = nullptr;
                int flag = 0;
                const int code = copy(Handle(owner), key, extra, in.for_c(), &value, &flag);
                if (flag != 0) {
                    out = AttributeValue{reinterpret_cast<intptr_t>(value)};
                }
                return code;
            };
        }
        if (erase) {
            made.erase = [=](uintptr_t owner, int key, AttributeValue& value) {
                return erase(Handle(owner), key, value.for_c(), extra);
            };
        }
        int& out = REQUIRED(keyval);
        out = runtime().keyvals.add(std::move(made));
    });
}

int free_key(const char* function, HandleKind kind, int* keyval) {
    return guarded(function, [&] {
        runtime().keyvals.free(REQUIRED(keyval), kind);
        *keyval = MPI_KEYVAL_INVALID;
    });
}

template <typename Handle> int delete_attribute(const char* function, Handle owner, int key) {
    return guarded(function, as_comm(owner), [&] {
        attributes_of(owner).erase(owner, runtime().keyvals.find(key, kind_of<Handle>)->key);
    });
}

} // namespace
} // namespace barempi::mpi

using namespace barempi::mpi;

// NOLINTBEGIN(bugprone-macro-parentheses): `Handle` is a type.
#define BAREMPI_CACHING(Handle, create, free, set, get, erase)                                     \
    BAREMPI_DEFINE(int, create,                                                                    \
                   (int (*copy_fn)(Handle, int, void*, void*, void*, int*),                        \
                    int (*delete_fn)(Handle, int, void*, void*), int* keyval, void* extra)) {      \
        return create_key(__func__, copy_fn, delete_fn, keyval, extra);                            \
    }                                                                                              \
    BAREMPI_DEFINE(int, free, (int* keyval)) {                                                     \
        return free_key(__func__, kind_of<Handle>, keyval);                                        \
    }                                                                                              \
    BAREMPI_DEFINE(int, set, (Handle owner, int key, void* value)) {                               \
        return set_attribute(__func__, owner, key, {reinterpret_cast<intptr_t>(value)});           \
    }                                                                                              \
    BAREMPI_DEFINE(int, get, (Handle owner, int key, void* attribute_val, int* flag)) {            \
        return get_attribute(__func__, owner, key, flag, [&](AttributeValue& value) {              \
            required(static_cast<void**>(attribute_val), "attribute_val") = value.for_c();         \
        });                                                                                        \
    }                                                                                              \
    BAREMPI_DEFINE(int, erase, (Handle owner, int key)) {                                          \
        return delete_attribute(__func__, owner, key);                                             \
    }
// NOLINTEND(bugprone-macro-parentheses)
BAREMPI_CACHING(MPI_Comm, Comm_create_keyval, Comm_free_keyval, Comm_set_attr, Comm_get_attr,
                Comm_delete_attr)
BAREMPI_CACHING(MPI_Comm, Keyval_create, Keyval_free, Attr_put, Attr_get, Attr_delete)
BAREMPI_CACHING(MPI_Datatype, Type_create_keyval, Type_free_keyval, Type_set_attr, Type_get_attr,
                Type_delete_attr)
BAREMPI_CACHING(MPI_Win, Win_create_keyval, Win_free_keyval, Win_set_attr, Win_get_attr,
                Win_delete_attr)
