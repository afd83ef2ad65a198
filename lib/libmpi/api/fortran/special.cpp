// The Fortran bindings that differ from C's by more than the types of their arguments.
#include "libmpi/api/attribute.h"
#include "libmpi/api/file.h"
#include "libmpi/api/fortran/arguments.h"
#include "libmpi/api/request.h"

#include <pthread.h>

namespace barempi::mpi::api::fortran {
namespace {

template <typename Ask> int ask_quietly(int comm, Ask ask) {
    try {
        const ApiGuard guard(current_function, ApiGuard::is_unprofiled);
        return static_cast<int>(ask(communicator_of(widen<MPI_Comm>(comm))));
    } catch (const Error&) {
        return 0;
    }
}

/// `Value` is INTEGER in MPI-1's calls, and as wide as an address in the others.
template <typename Value>
using CopyFunction = void(int* owner, int* key, Value* extra, Value* in, Value* out, int* flag,
                          int* error);
template <typename Value>
using DeleteFunction = void(int* owner, int* key, Value* value, Value* extra, int* error);

template <typename Count>
using ConversionFunction = void(void* userbuf, int* datatype, Count* count, void* filebuf,
                                MPI_Offset* position, MPI_Aint* extra, int* error);
using ExtentFunction = void(int* datatype, MPI_Aint* extent, MPI_Aint* extra, int* error);

/// `nulls` are the addresses of MPI_CONVERSION_FN_NULL.
template <typename Count>
int register_functions(const std::string& datarep, ConversionFunction<Count>* read,
                       ConversionFunction<Count>* write, ExtentFunction* measure, MPI_Aint extra,
                       std::array<ConversionFunction<Count>*, 2> nulls) {
    auto conversion_of = [&](ConversionFunction<Count>* function) -> io::Conversion {
        if (std::ranges::count(nulls, function) > 0) {
            return {};
        }
        return [function, extra](void* userbuf, MPI_Datatype type, MPI_Count count,
                                 void* filebuf) mutable {
            int datatype = PMPI_Type_c2f(type);
            auto own_count = static_cast<Count>(count);
            MPI_Offset position = 0;
            int error = own_count == count ? MPI_SUCCESS : MPI_ERR_VALUE_TOO_LARGE;
            if (error == MPI_SUCCESS) {
                function(userbuf, &datatype, &own_count, filebuf, &position, &extra, &error);
            }
            return error;
        };
    };
    auto call_measure = [measure, extra](MPI_Datatype type, MPI_Aint* extent) mutable {
        int datatype = PMPI_Type_c2f(type);
        int error = MPI_SUCCESS;
        measure(&datatype, extent, &extra, &error);
        return error;
    };
    return guarded("MPI_Register_datarep", MPI_FILE_NULL, [&] {
        representations().add(datarep, conversion_of(read), conversion_of(write), call_measure);
    });
}

/// A length that a call both reads and gives counts the NUL in C.
int room_in_c(int length) {
    return length > 0 ? std::min(length, MPI_MAX_INFO_VAL) + 1 : length;
}

template <typename Value>
int create_key(const char* function, HandleKind kind, CopyFunction<Value>* copy,
               DeleteFunction<Value>* erase, int* keyval, Value extra) {
    auto call_copy = [=](uintptr_t handle, int key, AttributeValue& value, auto& result) mutable {
        int owner = static_cast<int>(handle);
        auto in = static_cast<Value>(value.bits);
        Value out = 0;
        int flag = 0;
        int error = MPI_SUCCESS;
        copy(&owner, &key, &extra, &in, &out, &flag, &error);
        if (flag != 0) {
            result = AttributeValue{out, true};
        }
        return error;
    };
    auto call_erase = [=](uintptr_t handle, int key, AttributeValue& value) mutable {
        int owner = static_cast<int>(handle);
        auto in = static_cast<Value>(value.bits);
        int error = MPI_SUCCESS;
        erase(&owner, &key, &in, &extra, &error);
        return error;
    };
    return guarded(function, MPI_COMM_NULL, [&] {
        *keyval = instance().keyvals.add({kind, call_copy, call_erase});
    });
}

template <typename Handle>
int set_value(const char* function, Handle owner, int key, intptr_t value) {
    return guarded(function, as_comm(owner), [&] { set_attribute(owner, key, {value, true}); });
}

template <typename Handle, typename Value>
int get_value(const char* function, Handle owner, int key, Value* out, int* flag) {
    return guarded(function, as_comm(owner), [&] {
        if (const AttributeValue* value = get_attribute(owner, key, flag)) {
            *out = static_cast<Value>(value->bits);
        }
    });
}

/// The strings of a CHARACTER array up to the first blank one, as C has them.
class Words {
  public:
    Words(const char* first, size_t size, size_t stride, int count = INT32_MAX) {
        for (; count > 0 && (count != INT32_MAX || !trimmed(first, size).empty());
             first += stride * size) {
            pointers_.push_back(words_.emplace_back(trimmed(first, size)).data());
            count -= count != INT32_MAX ? 1 : 0;
        }
        pointers_.push_back(nullptr);
    }

    char** get() { return pointers_.data(); }

  private:
    std::list<std::string> words_;
    std::vector<char*> pointers_;
};

bool is_root(int root, int comm) {
    return ask_quietly(comm, [&](auto& communicator) { return communicator.rank() == root; }) != 0;
}

int count_neighbours(int comm, std::vector<int> Topology::*side) {
    return ask_quietly(
        comm, [&](auto& each) { return each.topology ? (*each.topology.*side).size() : 0; });
}

int* errcodes_of(int* errcodes) {
    return BAREMPI_IS_MARKER(errcodes, errcodes_ignore) ? MPI_ERRCODES_IGNORE : errcodes;
}

/// libgfortran refers to these weakly, and in a static program calls them whether they are there or
/// not.
[[gnu::used, gnu::retain]] const std::array needed_by_libgfortran{
    reinterpret_cast<void*>(pthread_mutex_init),     reinterpret_cast<void*>(pthread_mutex_destroy),
    reinterpret_cast<void*>(pthread_mutex_trylock),  reinterpret_cast<void*>(pthread_cond_init),
    reinterpret_cast<void*>(pthread_cond_destroy),   reinterpret_cast<void*>(pthread_cond_wait),
    reinterpret_cast<void*>(pthread_cond_broadcast), reinterpret_cast<void*>(pthread_create),
    reinterpret_cast<void*>(pthread_join),           reinterpret_cast<void*>(pthread_key_delete)};

} // namespace

int partner_count(int comm) {
    return ask_quietly(comm, [](auto& communicator) { return communicator.partner_count(); });
}

int source_count(int comm) {
    return count_neighbours(comm, &Topology::sources);
}

int destination_count(int comm) {
    return count_neighbours(comm, &Topology::destinations);
}

int only_at_root(const int& count, int root, int comm) {
    return is_root(root, comm) ? count : 0;
}

} // namespace barempi::mpi::api::fortran

using namespace barempi::mpi;
using namespace barempi::mpi::api;
using namespace barempi::mpi::api::fortran;

// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-reserved-identifier,readability-identifier-naming)
BAREMPI_FORTRAN(void, init, (int* ierror)) {
    give(ierror, PMPI_Init(nullptr, nullptr));
}

BAREMPI_FORTRAN(void, init_thread, (const int* level, int* provided, int* ierror)) {
    give(ierror, PMPI_Init_thread(nullptr, nullptr, *level, provided));
}

BAREMPI_FORTRAN(void, info_create_env, (int* info, int* ierror)) {
    give(ierror, PMPI_Info_create_env(0, nullptr, Widened<MPI_Info, Way::InOut>(info, 1)));
}

/// Being called is all that it has to do: the compiler must assume that it has used the buffer.
BAREMPI_FORTRAN(void, f_sync_reg, (void* /*buf*/)) {}
BAREMPI_FORTRAN_ONLY(void, f_sync_reg_f08ts, (void* /*buf*/)) {}

/// Only its address matters.
BAREMPI_FORTRAN_ONLY(void, conversion_fn_null,
                     (void*, int*, int*, void*, MPI_Offset*, MPI_Aint*, int* ierror)) {
    *ierror = MPI_ERR_CONVERSION;
}

BAREMPI_FORTRAN_ONLY(void, conversion_fn_null_c,
                     (void*, int*, MPI_Count*, void*, MPI_Offset*, MPI_Aint*, int* ierror)) {
    *ierror = MPI_ERR_CONVERSION;
}

// A program that is not position-independent has an address of its own for each name.
BAREMPI_FORTRAN(void, register_datarep,
                (const char* datarep, ConversionFunction<int>* read, ConversionFunction<int>* write,
                 ExtentFunction* measure, const MPI_Aint* extra, int* ierror,
                 size_t datarep_size)) {
    give(ierror,
         register_functions<int>(trimmed(datarep, datarep_size), read, write, measure, *extra,
                                 {pmpi_conversion_fn_null_, mpi_conversion_fn_null_}));
}

BAREMPI_FORTRAN_ONLY(void, register_datarep_c_f08,
                     (const char* datarep, ConversionFunction<MPI_Count>* read,
                      ConversionFunction<MPI_Count>* write, ExtentFunction* measure,
                      const MPI_Aint* extra, int* ierror, size_t datarep_size)) {
    give(ierror,
         register_functions<MPI_Count>(trimmed(datarep, datarep_size), read, write, measure, *extra,
                                       {pmpi_conversion_fn_null_c_, mpi_conversion_fn_null_c_}));
}

BAREMPI_FORTRAN(void, info_get_string,
                (const int* info, const char* key, int* buflen, char* value, int* flag, int* ierror,
                 size_t key_size, size_t value_size)) {
    int room = room_in_c(*buflen);
    const int code = PMPI_Info_get_string(widen<MPI_Info>(*info), trimmed(key, key_size).c_str(),
                                          &room, TextOut(value, value_size), flag);
    give(ierror, code);
    if (code == MPI_SUCCESS && *flag != 0) {
        *buflen = room - 1;
    }
}

BAREMPI_FORTRAN(void, session_get_nth_pset,
                (const int* session, const int* info, const int* n, int* pset_len, char* pset_name,
                 int* ierror, size_t name_size)) {
    int room = room_in_c(*pset_len);
    const int code = PMPI_Session_get_nth_pset(widen<MPI_Session>(*session), widen<MPI_Info>(*info),
                                               *n, &room, TextOut(pset_name, name_size));
    give(ierror, code);
    if (code == MPI_SUCCESS) {
        *pset_len = room - 1;
    }
}

BAREMPI_FORTRAN(void, grequest_start,
                (void (*query)(MPI_Aint*, MPI_Status*, int*), void (*free)(MPI_Aint*, int*),
                 void (*cancel)(MPI_Aint*, int*, int*), MPI_Aint* extra, int* request,
                 int* ierror)) {
    auto call = [extra](auto* function, auto*... arguments) {
        int error = MPI_SUCCESS;
        function(extra, arguments..., &error);
        return error;
    };
    give(ierror, guarded("MPI_Grequest_start", MPI_COMM_NULL, [&] {
             *request = PMPI_Request_c2f(
                 start_generalized({[=](MPI_Status* status) { return call(query, status); },
                                    [=] { return call(free); },
                                    [=](int complete) { return call(cancel, &complete); }}));
         }));
}

BAREMPI_FORTRAN(void, comm_spawn,
                (const char* command, const char* argv, const int* maxprocs, const int* info,
                 const int* root, const int* comm, int* intercomm, int* errcodes, int* ierror,
                 size_t command_size, size_t argv_size)) {
    const bool has_words = is_root(*root, *comm) && !BAREMPI_IS_MARKER(argv, argv_null);
    give(ierror,
         PMPI_Comm_spawn(trimmed(command, command_size).c_str(),
                         has_words ? Words(argv, argv_size, 1).get() : MPI_ARGV_NULL, *maxprocs,
                         widen<MPI_Info>(*info), *root, widen<MPI_Comm>(*comm),
                         Widened<MPI_Comm, Way::InOut>(intercomm, 1), errcodes_of(errcodes)));
}

BAREMPI_FORTRAN(void, comm_spawn_multiple,
                (const int* count, const char* commands, const char* argvs, const int* maxprocs,
                 int* infos, const int* root, const int* comm, int* intercomm, int* errcodes,
                 int* ierror, size_t command_size, size_t argv_size)) {
    const int own = only_at_root(*count, *root, *comm);
    std::list<Words> lists;
    std::vector<char**> pointers;
    for (int index = 0; index < own && !BAREMPI_IS_MARKER(argvs, argvs_null); index++) {
        pointers.push_back(lists.emplace_back(argvs + index * argv_size, argv_size, own).get());
    }
    give(ierror, PMPI_Comm_spawn_multiple(
                     own, Words(commands, command_size, 1, own).get(),
                     pointers.empty() ? MPI_ARGVS_NULL : pointers.data(), maxprocs,
                     Widened<MPI_Info, Way::In>(infos, own), *root, widen<MPI_Comm>(*comm),
                     Widened<MPI_Comm, Way::InOut>(intercomm, 1), errcodes_of(errcodes)));
}

/// The routines for the attributes of one kind of object. `__func__ + 1` skips the p of pmpi.
#define BAREMPI_CACHING(Handle, Value, create, set, get, prefix)                                   \
    BAREMPI_FORTRAN(void, create,                                                                  \
                    (CopyFunction<Value> * copy, DeleteFunction<Value> * erase, int* keyval,       \
                     const Value* extra, int* ierror)) {                                           \
        give(ierror, create_key(__func__ + 1, kind_of<Handle>, copy, erase, keyval, *extra));      \
    }                                                                                              \
    BAREMPI_FORTRAN(void, set,                                                                     \
                    (const int* owner, const int* key, const Value* value, int* ierror)) {         \
        give(ierror, set_value(__func__ + 1, widen<Handle>(*owner), *key, *value));                \
    }                                                                                              \
    BAREMPI_FORTRAN(void, get,                                                                     \
                    (const int* owner, const int* key, Value* out, int* flag, int* ierror)) {      \
        give(ierror, get_value(__func__ + 1, widen<Handle>(*owner), *key, out, flag));             \
    }                                                                                              \
    BAREMPI_FORTRAN_ONLY(void, prefix##null_copy_fn,                                               \
                         (int*, int*, Value*, Value*, Value*, int* flag, int* ierror)) {           \
        *flag = *ierror = 0;                                                                       \
    }                                                                                              \
    BAREMPI_FORTRAN_ONLY(                                                                          \
        void, prefix##dup_fn,                                                                      \
        (int*, int*, Value*, const Value* in, Value* out, int* flag, int* ierror)) {               \
        *out = *in;                                                                                \
        *flag = 1;                                                                                 \
        *ierror = MPI_SUCCESS;                                                                     \
    }                                                                                              \
    BAREMPI_FORTRAN_ONLY(void, prefix##null_delete_fn,                                             \
                         (int*, int*, Value*, Value*, int* ierror)) {                              \
        *ierror = MPI_SUCCESS;                                                                     \
    }
BAREMPI_CACHING(MPI_Comm, MPI_Aint, comm_create_keyval, comm_set_attr, comm_get_attr, comm_)
BAREMPI_CACHING(MPI_Datatype, MPI_Aint, type_create_keyval, type_set_attr, type_get_attr, type_)
BAREMPI_CACHING(MPI_Win, MPI_Aint, win_create_keyval, win_set_attr, win_get_attr, win_)
BAREMPI_CACHING(MPI_Comm, int, keyval_create, attr_put, attr_get, )
// NOLINTEND(bugprone-macro-parentheses,bugprone-reserved-identifier,readability-identifier-naming)
