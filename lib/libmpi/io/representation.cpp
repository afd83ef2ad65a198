#include "libmpi/io/representation.h"

#include "libmpi/datatype/buffer.h"

#include <algorithm>

namespace barempi::mpi::io {
namespace {

bool is_among(int combiner, std::initializer_list<int> combiners) {
    return std::ranges::count(combiners, combiner) > 0;
}

Representation::Convert adapted(const Conversion& conversion) {
    if (!conversion) {
        return {};
    }
    return [conversion, abi = caller_abi](const Elements& elements, std::byte* in_file) {
        const size_t count = elements.count * elements.type.basic_count;
        MPI_Datatype handle = abi->for_callback(HandleKind::datatype, elements.handle);
        if (conversion(elements.base, handle, static_cast<MPI_Count>(count), in_file) != 0) {
            fail(MPI_ERR_CONVERSION, "the program's function has not converted %zu elements",
                 count);
        }
    };
}

} // namespace

const Representation& Representation::native() {
    static const Representation as_in_memory{"native"};
    return as_in_memory;
}

Representations::Representations() {
    insert({"internal"});
    insert(
        {"external32", [](const Datatype& type) { return type.external_size; },
         [](const Elements& to, std::byte* in) { unpack_external(in, to.base, to.count, to.type); },
         [](const Elements& from, std::byte* out) {
             pack_external(from.base, from.count, from.type, out);
         }});
    insert(Representation::native());
}

const Representation& Representations::named(const std::string& name) const {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) {
        fail(MPI_ERR_UNSUPPORTED_DATAREP,
             "the representation \"%.80s\" is not native, internal, external32 or a registered one",
             name.c_str());
    }
    return found->second;
}

void Representations::insert(const Representation& representation) {
    if (!by_name_.try_emplace(representation.name, representation).second) {
        fail(MPI_ERR_DUP_DATAREP, "the representation \"%s\" exists", representation.name.c_str());
    }
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the program's nesting.
DatatypePointer Representation::in_file(const Datatype& type) const {
    if (!size_of || type.size == 0) {
        return type.shared_from_this();
    }
    if (type.runs.empty()) {
        const int64_t size = size_of(type);
        return std::make_shared<Datatype>(
            Layout{.size = size, .ub = size, .true_ub = size, .basic_count = 1});
    }
    const int combiner = type.contents.combiner;
    const bool counts_bytes =
        is_among(combiner, {MPI_COMBINER_HVECTOR, MPI_COMBINER_HINDEXED, MPI_COMBINER_RESIZED,
                            MPI_COMBINER_HINDEXED_BLOCK, MPI_COMBINER_STRUCT});
    const Datatype* old = nullptr;
    DatatypePointer part;
    auto scaled = [&](int64_t bytes) {
        return counts_bytes || old->extent() == 0 ? bytes : bytes / old->extent() * part->extent();
    };
    std::vector<Run> runs;
    for (const Run& run : type.runs) {
        part = std::exchange(old, run.type.get()) == run.type.get() ? part : in_file(*run.type);
        // A pair such as MPI_DOUBLE_INT loses its padding.
        const int64_t offset =
            type.is_predefined() && !runs.empty() ? runs[0].type->size : scaled(run.offset);
        runs.push_back({offset, run.length, part, run.count, scaled(run.stride)});
    }
    Layout layout = Layout::of(std::move(runs));
    // The nameless ones are the inner dimensions of an array.
    const bool sets_bounds =
        is_among(combiner, {MPI_COMBINER_RESIZED, MPI_COMBINER_STRUCT, MPI_COMBINER_SUBARRAY,
                            MPI_COMBINER_DARRAY, MPI_COMBINER_NAMED});
    if (sets_bounds && (type.has_lb || type.has_ub)) {
        layout = std::move(layout).resized(type.lb, scaled(type.extent()));
    }
    return std::make_shared<Datatype>(std::move(layout));
}

void Representations::add(const std::string& name, const Conversion& read, const Conversion& write,
                          const std::function<int(MPI_Datatype, MPI_Aint*)>& measure) {
    if (name.empty() || name.size() >= MPI_MAX_DATAREP_STRING) {
        fail(MPI_ERR_ARG, "the name is empty, or longer than MPI_MAX_DATAREP_STRING allows");
    }
    auto size_of = [measure, abi = caller_abi](const Datatype& type) {
        MPI_Aint size = 0;
        MPI_Datatype handle = abi->for_callback(HandleKind::datatype, type.predefined);
        if (measure(handle, &size) != MPI_SUCCESS || size <= 0) {
            fail(MPI_ERR_CONVERSION, "the program's function gives no extent for %s",
                 type.name.c_str());
        }
        return size;
    };
    insert({name, size_of, adapted(read), adapted(write)});
}

} // namespace barempi::mpi::io
