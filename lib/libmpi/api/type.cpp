// Committing, freeing and asking about datatypes, and addresses.
#include "libmpi/api/arguments.h"
#include "libmpi/datatype/elements.h"

namespace barempi::mpi::api {
namespace {

/// A derived type gets a handle of its own, which the program frees.
MPI_Datatype hand_out(const DatatypePointer& type) {
    if (type->is_predefined()) {
        return type->predefined;
    }
    auto copy = std::make_shared<Datatype>(Layout::of({{0, 1, type}}), type->contents);
    copy->is_committed = type->is_committed;
    copy->name = type->name;
    return instance().datatypes.add(std::move(copy));
}

/// The numbers that a constructor was given, by their type in C.
struct SortedNumbers {
    std::vector<MPI_Count> integers, addresses, large_counts;
};

/// Those of a large-count constructor are all large, except some that describe an array.
SortedNumbers sorted_numbers(const TypeContents& contents) {
    SortedNumbers numbers{contents.integers, contents.addresses, {}};
    if (!contents.is_large) {
        return numbers;
    }
    auto first = numbers.integers.begin();
    auto end = numbers.integers.end();
    if (contents.combiner == MPI_COMBINER_SUBARRAY) { // All between ndims and the order.
        first++;
        end--;
    } else if (contents.combiner ==
               MPI_COMBINER_DARRAY) { // The gsizes, after size, rank and ndims.
        first += 3;
        end = first + contents.integers[2];
    }
    numbers.large_counts.assign(first, end);
    numbers.integers.erase(first, end);
    std::ranges::copy(std::exchange(numbers.addresses, {}),
                      std::back_inserter(numbers.large_counts));
    return numbers;
}

const TypeContents& small_contents_of(MPI_Datatype datatype) {
    const TypeContents& contents = datatype_of(datatype).contents;
    if (contents.is_large) {
        fail(MPI_ERR_TYPE,
             "the datatype was made with large counts, so this call's _c form is needed");
    }
    return contents;
}

void MPI_Type_commit(MPI_Datatype* datatype) {
    datatype_of(REQUIRED(datatype)).is_committed = true;
}

void MPI_Type_free(MPI_Datatype* datatype) {
    Datatype& type = datatype_of(REQUIRED(datatype));
    if (type.is_predefined()) {
        fail(MPI_ERR_TYPE, "a predefined datatype cannot be freed");
    }
    type.attributes.erase_all(*datatype);
    instance().datatypes.remove(std::exchange(*datatype, MPI_DATATYPE_NULL));
}

/// Also MPI_Type_size_x.
void MPI_Type_size(MPI_Datatype datatype, CountRef size) {
    size.set(datatype_of(datatype).size);
}

/// Also MPI_Type_get_extent_x.
void MPI_Type_get_extent(MPI_Datatype datatype, MPI_Aint* lb, MPI_Aint* extent) {
    const Datatype& type = datatype_of(datatype);
    REQUIRED(lb) = type.lb;
    REQUIRED(extent) = type.extent();
}

/// Also MPI_Type_get_true_extent_x.
void MPI_Type_get_true_extent(MPI_Datatype datatype, MPI_Aint* lb, MPI_Aint* extent) {
    const Datatype& type = datatype_of(datatype);
    REQUIRED(lb) = type.true_lb;
    REQUIRED(extent) = type.true_ub - type.true_lb;
}

void MPI_Type_extent(MPI_Datatype datatype, MPI_Aint* extent) {
    REQUIRED(extent) = datatype_of(datatype).extent();
}

void MPI_Type_lb(MPI_Datatype datatype, MPI_Aint* displacement) {
    REQUIRED(displacement) = datatype_of(datatype).lb;
}

void MPI_Type_ub(MPI_Datatype datatype, MPI_Aint* displacement) {
    REQUIRED(displacement) = datatype_of(datatype).ub;
}

void MPI_Type_get_envelope_c(MPI_Datatype datatype, MPI_Count* num_integers,
                             MPI_Count* num_addresses, MPI_Count* num_large_counts,
                             MPI_Count* num_datatypes, int* combiner) {
    const TypeContents& contents = datatype_of(datatype).contents;
    const SortedNumbers numbers = sorted_numbers(contents);
    REQUIRED(num_integers) = std::ssize(numbers.integers);
    REQUIRED(num_addresses) = std::ssize(numbers.addresses);
    REQUIRED(num_large_counts) = std::ssize(numbers.large_counts);
    REQUIRED(num_datatypes) = std::ssize(contents.types);
    REQUIRED(combiner) = contents.combiner;
}

void MPI_Type_get_envelope(MPI_Datatype datatype, int* num_integers, int* num_addresses,
                           int* num_datatypes, int* combiner) {
    const TypeContents& contents = small_contents_of(datatype);
    REQUIRED(num_integers) = static_cast<int>(contents.integers.size());
    REQUIRED(num_addresses) = static_cast<int>(contents.addresses.size());
    REQUIRED(num_datatypes) = static_cast<int>(contents.types.size());
    REQUIRED(combiner) = contents.combiner;
}

void MPI_Type_get_contents_c(MPI_Datatype datatype, MPI_Count max_integers, MPI_Count max_addresses,
                             MPI_Count max_large_counts, MPI_Count max_datatypes, int* integers,
                             MPI_Aint* addresses, MPI_Count* large_counts,
                             MPI_Datatype* datatypes) {
    const TypeContents& contents = datatype_of(datatype).contents;
    if (contents.combiner == MPI_COMBINER_NAMED) {
        fail(MPI_ERR_TYPE, "a named datatype has no contents");
    }
    const SortedNumbers numbers = sorted_numbers(contents);
    if (ARRAY(integers, max_integers).size() < numbers.integers.size() ||
        ARRAY(addresses, max_addresses).size() < numbers.addresses.size() ||
        ARRAY(large_counts, max_large_counts).size() < numbers.large_counts.size() ||
        ARRAY(datatypes, max_datatypes).size() < contents.types.size()) {
        fail(MPI_ERR_ARG, "an array is shorter than MPI_Type_get_envelope says");
    }
    std::ranges::copy(numbers.integers, integers);
    std::ranges::copy(numbers.addresses, addresses);
    std::ranges::copy(numbers.large_counts, large_counts);
    std::ranges::transform(contents.types, datatypes, hand_out);
}

void MPI_Type_get_contents(MPI_Datatype datatype, int max_integers, int max_addresses,
                           int max_datatypes, int* integers, MPI_Aint* addresses,
                           MPI_Datatype* datatypes) {
    small_contents_of(datatype);
    api::MPI_Type_get_contents_c(datatype, max_integers, max_addresses, 0, max_datatypes, integers,
                                 addresses, nullptr, datatypes);
}

/// The only pairs are those that have a name.
void MPI_Type_get_value_index(MPI_Datatype value_type, MPI_Datatype index_type,
                              MPI_Datatype* pair_type) {
    datatype_of(value_type);
    datatype_of(index_type);
    const auto all = all_elements();
    const auto pair = std::ranges::find_if(all, [&](const Element& each) {
        return each.value == value_type && each.index == index_type;
    });
    REQUIRED(pair_type) = pair != all.end() ? pair->handle : MPI_DATATYPE_NULL;
}

void MPI_Type_match_size(int typeclass, int size, MPI_Datatype* datatype) {
    using List = std::vector<MPI_Datatype>;
    const List candidates =
        typeclass == MPI_TYPECLASS_INTEGER
            ? List{MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16}
        : typeclass == MPI_TYPECLASS_REAL ? List{MPI_REAL2, MPI_REAL4, MPI_REAL8, MPI_REAL16}
        : typeclass == MPI_TYPECLASS_COMPLEX
            ? List{MPI_COMPLEX4, MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32}
            : List{};
    const auto found =
        std::ranges::find(candidates, size, [](auto each) { return datatype_of(each).size; });
    if (found == candidates.end()) {
        fail(MPI_ERR_ARG, "no datatype of class %d has %d bytes", typeclass, size);
    }
    REQUIRED(datatype) = *found;
}

void MPI_Type_set_name(MPI_Datatype datatype, const char* type_name) {
    datatype_of(datatype).name = &REQUIRED(type_name);
}

void MPI_Type_get_name(MPI_Datatype datatype, char* type_name, int* resultlen) {
    const std::string_view name = datatype == MPI_DATATYPE_NULL
                                      ? "MPI_DATATYPE_NULL"
                                      : std::string_view(datatype_of(datatype).name);
    REQUIRED(resultlen) = give_text(name, type_name, MPI_MAX_OBJECT_NAME - 1);
}

/// Also MPI_Address.
void MPI_Get_address(const void* location, MPI_Aint* address) {
    REQUIRED(address) = reinterpret_cast<MPI_Aint>(location);
}

MPI_Aint MPI_Aint_add(MPI_Aint base, MPI_Aint disp) {
    return base + disp;
}

MPI_Aint MPI_Aint_diff(MPI_Aint addr1, MPI_Aint addr2) {
    return addr1 - addr2;
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/type.inc"
