// For two ranks or more.
#include "check.h"
#include "sys_floats.h"

#include <array>
#include <complex>
#include <cstdint>

using barempi::sys::arch::Float128;
using barempi::sys::arch::Float16;

namespace {

/// Checks an operation on values that `value_for(rank)` gives against a plain loop.
template <typename T, typename ValueFor, typename Combine>
void check_reduction(MPI_Datatype datatype, MPI_Op op, ValueFor value_for, Combine combine) {
    T expected = value_for(0);
    for (int other = 1; other < size; other++) {
        expected = combine(expected, value_for(other));
    }
    std::array<T, 3> values{value_for(rank), value_for(rank), value_for(rank)};
    CHECK(MPI_Allreduce(MPI_IN_PLACE, values.data(), 2, datatype, op, world) == MPI_SUCCESS);
    CHECK(values[0] == expected && values[1] == expected && values[2] == value_for(rank));
}

enum Kinds { sums = 1, order = 2, bits = 4, truth = 8, c_integer = 15, integer = 7, real = 3 };

/// The operations of the other kinds must be refused.
template <typename T, int Allowed> void check_type(std::initializer_list<MPI_Datatype> datatypes) {
    auto small = [](int of) { return static_cast<T>(of % 3 == 1 ? -2 : of % 3 + 1); };
    auto truthy = [](int of) { return static_cast<T>(of != 1); };
    for (MPI_Datatype datatype : datatypes) {
        int bytes = 0;
        MPI_Type_size(datatype, &bytes);
        CHECK(bytes == sizeof(T));
        if constexpr ((Allowed & sums) != 0) {
            check_reduction<T>(datatype, MPI_SUM, small, [](T a, T b) { return T(a + b); });
            check_reduction<T>(datatype, MPI_PROD, small, [](T a, T b) { return T(a * b); });
        }
        if constexpr ((Allowed & order) != 0) {
            check_reduction<T>(datatype, MPI_MIN, small, [](T a, T b) { return a < b ? a : b; });
            check_reduction<T>(datatype, MPI_MAX, small, [](T a, T b) { return a < b ? b : a; });
        }
        if constexpr ((Allowed & bits) != 0) {
            check_reduction<T>(datatype, MPI_BAND, small, std::bit_and<T>());
            check_reduction<T>(datatype, MPI_BOR, small, std::bit_or<T>());
            check_reduction<T>(datatype, MPI_BXOR, small, std::bit_xor<T>());
        }
        if constexpr ((Allowed & truth) != 0) {
            check_reduction<T>(datatype, MPI_LAND, truthy, std::logical_and<T>());
            check_reduction<T>(datatype, MPI_LOR, truthy, std::logical_or<T>());
            check_reduction<T>(datatype, MPI_LXOR, truthy, std::not_equal_to<T>());
        }
        for (auto [kind, op] :
             {std::pair{sums, MPI_SUM}, {order, MPI_MAX}, {bits, MPI_BOR}, {truth, MPI_LOR}}) {
            CHECK((MPI_Reduce_local(nullptr, nullptr, 0, datatype, op) == MPI_ERR_OP) ==
                  ((Allowed & kind) == 0));
        }
        CHECK(MPI_Reduce_local(nullptr, nullptr, 0, datatype, MPI_MAXLOC) == MPI_ERR_OP);
    }
}

template <typename Value, typename Index> void check_pair(MPI_Datatype datatype) {
    using Pair = std::pair<Value, Index>;
    auto tied = [](int of) { return Pair(of / 2, 100 - of); };
    check_reduction<Pair>(datatype, MPI_MINLOC, tied,
                          [](Pair a, Pair b) { return std::min(a, b); });
    check_reduction<Pair>(datatype, MPI_MAXLOC, tied, [](Pair, Pair b) { return b; });
    int bytes = 0;
    MPI_Type_size(datatype, &bytes);
    CHECK(bytes == sizeof(Value) + sizeof(Index));
}

std::vector<int> handled;

void remember(MPI_Comm* comm, int* code, ...) {
    handled.push_back(*comm == MPI_COMM_SELF ? *code : -1);
}

} // namespace

CASE(each_predefined_type_has_exactly_its_operations) {
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    check_type<int8_t, c_integer>({MPI_SIGNED_CHAR, MPI_INT8_T});
    check_type<uint8_t, c_integer>({MPI_UNSIGNED_CHAR, MPI_UINT8_T});
    check_type<char, c_integer>({MPI_CHAR});
    check_type<int16_t, c_integer>({MPI_SHORT, MPI_INT16_T});
    check_type<uint16_t, c_integer>({MPI_UNSIGNED_SHORT, MPI_UINT16_T});
    check_type<int32_t, c_integer>({MPI_INT, MPI_INT32_T});
    check_type<uint32_t, c_integer>({MPI_UNSIGNED, MPI_UINT32_T});
    check_type<int64_t, c_integer>(
        {MPI_LONG, MPI_LONG_LONG, MPI_INT64_T, MPI_AINT, MPI_COUNT, MPI_OFFSET});
    check_type<uint64_t, c_integer>({MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T});
    check_type<int8_t, integer>({MPI_INTEGER1});
    check_type<int16_t, integer>({MPI_INTEGER2});
    check_type<int32_t, integer>({MPI_INTEGER, MPI_INTEGER4});
    check_type<int64_t, integer>({MPI_INTEGER8});
    check_type<float, real>({MPI_FLOAT, MPI_REAL, MPI_REAL4});
    check_type<double, real>({MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8});
    check_type<long double, real>({MPI_LONG_DOUBLE});
    check_type<Float128, real>({MPI_REAL16});
    check_type<std::complex<float>, sums>(
        {MPI_C_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX, MPI_COMPLEX8});
    check_type<std::complex<double>, sums>(
        {MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX16});
    check_type<std::complex<long double>, sums>(
        {MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX});
    check_type<std::complex<Float128>, sums>({MPI_COMPLEX32});
    check_type<bool, truth>({MPI_C_BOOL, MPI_CXX_BOOL});
    check_type<int32_t, truth>({MPI_LOGICAL});
#ifdef BAREMPI // Other MPIs' headers lack some of the optional types.
    check_type<__int128_t, integer>({MPI_INTEGER16});
    check_type<Float16, real>({MPI_REAL2});
    check_type<std::complex<Float16>, sums>({MPI_COMPLEX4});
    check_type<bool, truth>({MPI_LOGICAL1});
    check_type<int16_t, truth>({MPI_LOGICAL2});
    check_type<int32_t, truth>({MPI_LOGICAL4});
    check_type<int64_t, truth>({MPI_LOGICAL8});
    check_type<__int128_t, truth>({MPI_LOGICAL16});
#endif
    check_type<uint8_t, bits>({MPI_BYTE});
    check_type<char, 0>({MPI_PACKED, MPI_CHARACTER});
    check_type<wchar_t, 0>({MPI_WCHAR});

    using Complex = std::complex<double>;
    check_reduction<Complex>(
        MPI_C_DOUBLE_COMPLEX, MPI_PROD, [](int of) { return Complex(of, 2); }, std::multiplies());
    check_pair<float, int>(MPI_FLOAT_INT);
    check_pair<double, int>(MPI_DOUBLE_INT);
    check_pair<long, int>(MPI_LONG_INT);
    check_pair<short, int>(MPI_SHORT_INT);
    check_pair<long double, int>(MPI_LONG_DOUBLE_INT);
    check_pair<int, int>(MPI_2INT);
    check_pair<int, int>(MPI_2INTEGER);
    check_pair<float, float>(MPI_2REAL);
    check_pair<double, double>(MPI_2DOUBLE_PRECISION);
}

CASE(a_wrong_argument_gives_its_error_class) {
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    int word = 0;
    auto wild = reinterpret_cast<MPI_Request>(&word);
    CHECK(MPI_Send(&word, 1, MPI_INT, size, 0, world) == MPI_ERR_RANK);
    CHECK(MPI_Send(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0, world) == MPI_ERR_RANK);
    CHECK(MPI_Send(&word, 1, MPI_INT, 0, MPI_ANY_TAG, world) == MPI_ERR_TAG);
    CHECK(MPI_Send(&word, -1, MPI_INT, 0, 0, world) == MPI_ERR_COUNT);
    CHECK(MPI_Send(nullptr, 1, MPI_INT, 0, 0, world) == MPI_ERR_BUFFER);
    CHECK(MPI_Send(&word, 1, MPI_DATATYPE_NULL, 0, 0, world) == MPI_ERR_TYPE);
    CHECK(MPI_Send(&word, 1, MPI_INT, 0, 0, MPI_COMM_NULL) == MPI_ERR_COMM);
    CHECK(MPI_Irecv(&word, 1, MPI_INT, 0, 0, world, nullptr) == MPI_ERR_ARG);
    CHECK(MPI_Wait(&wild, MPI_STATUS_IGNORE) == MPI_ERR_REQUEST);
    CHECK(MPI_Bcast(&word, 1, MPI_INT, -1, world) == MPI_ERR_ROOT);
    CHECK(MPI_Bcast(MPI_IN_PLACE, 1, MPI_INT, 0, world) == MPI_ERR_BUFFER);
    CHECK(MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_REPLACE, world) == MPI_ERR_OP);
    CHECK(MPI_Init(nullptr, nullptr) == MPI_ERR_OTHER);
    CHECK(MPI_Barrier(world) == MPI_SUCCESS);
}

CASE(a_handler_is_called_for_its_communicator_and_outlives_its_handle) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(remember, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Errhandler_free(&handler);
    CHECK(handler == MPI_ERRHANDLER_NULL);
    std::array<int, 2> words{};
    CHECK(MPI_Send(words.data(), 1, MPI_INT, 1, 0, MPI_COMM_SELF) == MPI_ERR_RANK);
    CHECK(MPI_Comm_call_errhandler(MPI_COMM_SELF, MPI_ERR_OTHER) == MPI_SUCCESS);
    MPI_Request request;
    MPI_Send(words.data(), 2, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Irecv(words.data(), 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_ERR_TRUNCATE);
    CHECK(handled == (std::vector{MPI_ERR_RANK, MPI_ERR_OTHER, MPI_ERR_TRUNCATE}));
    MPI_Comm_get_errhandler(world, &handler);
    CHECK(handler == MPI_ERRORS_ARE_FATAL);

    std::array<char, MPI_MAX_ERROR_STRING> text{};
    MPI_Error_string(MPI_ERR_TRUNCATE, text.data(), words.data());
    CHECK(std::string(text.data(), words[0]) == "message truncated");
#ifdef MPI_ERR_ERRHANDLER
    MPI_Error_string(MPI_ERR_ERRHANDLER, text.data(), words.data());
    CHECK(std::string(text.data()) == "invalid error handler");
#endif
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
