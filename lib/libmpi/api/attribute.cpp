// Attributes and their keys, in C.
#include "libmpi/api/attribute.h"

#include <climits>

namespace barempi::mpi::api {

/// Every communicator has them, though the standard promises them only of the world.
AttributeValue* predefined_attribute(MPI_Comm /*comm*/, int key) {
    if (key < MPI_TAG_UB || key > MPI_UNIVERSE_SIZE) {
        return nullptr;
    }
    static std::array<AttributeValue, MPI_UNIVERSE_SIZE - MPI_TAG_UB + 1> values;
    const formats::World& world = instance().self().world;
    const intptr_t value = key == MPI_TAG_UB          ? INT_MAX
                           : key == MPI_IO            ? MPI_ANY_SOURCE
                           : key == MPI_HOST          ? MPI_PROC_NULL
                           : key == MPI_APPNUM        ? intptr_t{world.program}
                           : key == MPI_UNIVERSE_SIZE ? intptr_t{world.universe_size}
                           : key == MPI_LASTUSEDCODE  ? user_errors().last_code
                                                      : 0;
    return &(values[key - MPI_TAG_UB] = {value, true});
}

namespace {

template <typename Handle>
void create_key(int (*copy)(Handle, int, void*, void*, void*, int*),
                int (*erase)(Handle, int, void*, void*), int* keyval, void* extra) {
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
    out = instance().keyvals.add(std::move(made));
}

void free_key(HandleKind kind, int* keyval) {
    instance().keyvals.free(REQUIRED(keyval), kind);
    *keyval = MPI_KEYVAL_INVALID;
}

void give_value(AttributeValue* value, void* attribute_val) {
    if (value) {
        required(static_cast<void**>(attribute_val), "attribute_val") = value->for_c();
    }
}

template <typename Handle> void delete_attribute(Handle owner, int key) {
    attributes_of(owner).erase(owner, instance().keyvals.find(key, kind_of<Handle>)->key);
}

/// Also MPI_Keyval_create.
void MPI_Comm_create_keyval(MPI_Comm_copy_attr_function* copy_fn,
                            MPI_Comm_delete_attr_function* delete_fn, int* keyval,
                            void* extra_state) {
    create_key(copy_fn, delete_fn, keyval, extra_state);
}

/// Also MPI_Keyval_free.
void MPI_Comm_free_keyval(int* keyval) {
    free_key(kind_of<MPI_Comm>, keyval);
}

/// Also MPI_Attr_put.
void MPI_Comm_set_attr(MPI_Comm comm, int keyval, void* attribute_val) {
    set_attribute(comm, keyval, {reinterpret_cast<intptr_t>(attribute_val)});
}

/// Also MPI_Attr_get.
void MPI_Comm_get_attr(MPI_Comm comm, int keyval, void* attribute_val, int* flag) {
    give_value(get_attribute(comm, keyval, flag), attribute_val);
}

/// Also MPI_Attr_delete.
void MPI_Comm_delete_attr(MPI_Comm comm, int keyval) {
    delete_attribute(comm, keyval);
}

void MPI_Type_create_keyval(MPI_Type_copy_attr_function* copy_fn,
                            MPI_Type_delete_attr_function* delete_fn, int* keyval,
                            void* extra_state) {
    create_key(copy_fn, delete_fn, keyval, extra_state);
}

void MPI_Type_free_keyval(int* keyval) {
    free_key(kind_of<MPI_Datatype>, keyval);
}

void MPI_Type_set_attr(MPI_Datatype datatype, int keyval, void* attribute_val) {
    set_attribute(datatype, keyval, {reinterpret_cast<intptr_t>(attribute_val)});
}

void MPI_Type_get_attr(MPI_Datatype datatype, int keyval, void* attribute_val, int* flag) {
    give_value(get_attribute(datatype, keyval, flag), attribute_val);
}

void MPI_Type_delete_attr(MPI_Datatype datatype, int keyval) {
    delete_attribute(datatype, keyval);
}

void MPI_Win_create_keyval(MPI_Win_copy_attr_function* copy_fn,
                           MPI_Win_delete_attr_function* delete_fn, int* keyval,
                           void* extra_state) {
    create_key(copy_fn, delete_fn, keyval, extra_state);
}

void MPI_Win_free_keyval(int* keyval) {
    free_key(kind_of<MPI_Win>, keyval);
}

void MPI_Win_set_attr(MPI_Win win, int keyval, void* attribute_val) {
    set_attribute(win, keyval, {reinterpret_cast<intptr_t>(attribute_val)});
}

void MPI_Win_get_attr(MPI_Win win, int keyval, void* attribute_val, int* flag) {
    give_value(get_attribute(win, keyval, flag), attribute_val);
}

void MPI_Win_delete_attr(MPI_Win win, int keyval) {
    delete_attribute(win, keyval);
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/attribute.inc"
