#include "libmpi/api/agreement.h"

#include "libmpi/api/message_checker.h"
#include "libmpi/coll/internal.h"

#include <cstdio>

namespace barempi::mpi::api {
namespace {

struct Amount {
    uint64_t size = UINT64_MAX; ///< It is this if any will do.
    Signature signature{};

    static Amount of(const Buffer& buffer) { return {buffer.size, signature_of(buffer)}; }
};

struct Statement {
    int root;
    std::array<char, 24> op_name;
    Amount own;
};

struct Dissent {
    int with = -1;
    std::array<char, 124> text{};
};

/// The program's own operations have other handles on each rank, and so count as one.
std::array<char, 24> name_of_op(MPI_Op op) {
    const std::pair<MPI_Op, std::string_view> names[]{
        {MPI_SUM, "MPI_SUM"},   {MPI_MIN, "MPI_MIN"},       {MPI_MAX, "MPI_MAX"},
        {MPI_PROD, "MPI_PROD"}, {MPI_BAND, "MPI_BAND"},     {MPI_BOR, "MPI_BOR"},
        {MPI_BXOR, "MPI_BXOR"}, {MPI_LAND, "MPI_LAND"},     {MPI_LOR, "MPI_LOR"},
        {MPI_LXOR, "MPI_LXOR"}, {MPI_MINLOC, "MPI_MINLOC"}, {MPI_MAXLOC, "MPI_MAXLOC"}};
    const auto* found =
        std::ranges::find_if(names, [&](const auto& each) { return each.first == op; });
    std::array<char, 24> name{};
    (found != std::end(names) ? found->second : "one of the program's")
        .copy(name.data(), name.size() - 1);
    return name;
}

Dissent compare(int rank, const Statement& own, Amount expected, int other,
                const Statement& theirs) {
    Dissent dissent{other};
    const auto say = [&](const char* format, auto mine, auto not_mine) {
        char* text = dissent.text.data();
        const int start = rank == other
                              ? std::snprintf(text, dissent.text.size(),
                                              "the two buffers of rank %d disagree on the ", rank)
                              : std::snprintf(text, dissent.text.size(),
                                              "ranks %d and %d disagree on the ", rank, other);
        std::snprintf(text + start, dissent.text.size() - start, format, mine, not_mine);
        return dissent;
    };
    if (own.root != theirs.root) {
        return say("root: %d and %d", own.root, theirs.root);
    }
    if (own.op_name != theirs.op_name) {
        return say("operation: %s and %s", own.op_name.data(), theirs.op_name.data());
    }
    if (std::max(expected.size, theirs.own.size) == UINT64_MAX) {
        return {};
    }
    if (expected.size != theirs.own.size) {
        return say("size: %zu and %zu bytes", expected.size, theirs.own.size);
    }
    if (!expected.signature.matches(theirs.own.signature)) {
        return say("type: %s and %s", expected.signature.name(), theirs.own.signature.name());
    }
    return {};
}

template <typename T> void share(Schedule& schedule, std::span<T> all) {
    coll::allgather(schedule, Blocks::even(std::as_writable_bytes(all), schedule.size()));
}

} // namespace

[[gnu::noinline]] void check_agreement(Schedule& schedule, const Terms& terms) {
    if (schedule.is_inter()) {
        return;
    }
    const int rank = schedule.rank();
    const int size = schedule.size();
    const Statement own{terms.root, name_of_op(terms.op),
                        terms.own ? Amount::of(*terms.own) : Amount{}};
    const auto statements = schedule.make_array<Statement>(size);
    const auto expected = schedule.make_array<Amount>(size);
    const auto dissents = schedule.make_array<Dissent>(size);
    for (int other = 0; other < size; other++) {
        expected[other] = terms.blocks            ? Amount::of(terms.blocks->block(other))
                          : terms.is_same_for_all ? own.own
                                                  : Amount{};
    }
    statements[rank] = own;
    share(schedule, statements);
    schedule.then([=] {
        // The rank's own two buffers come last, since a difference there is often one with others.
        for (int step = 1; step <= size && dissents[rank].with < 0; step++) {
            const int other = (rank + step) % size;
            dissents[rank] = compare(rank, own, expected[other], other, statements[other]);
        }
    });
    share(schedule, dissents);
    schedule.then([=, function = current_function] {
        const auto first =
            std::ranges::find_if(dissents, [](auto& each) { return each.with >= 0; });
        if (first != dissents.end() && (first - dissents.begin() == rank || first->with == rank)) {
            current_function = function;
            report_finding("%s", first->text.data());
        }
    });
}

} // namespace barempi::mpi::api
