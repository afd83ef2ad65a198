// Seeded properties: datatypes against type maps that are spelled out, and collectives against
// loops.
#include "check.h"

#include <algorithm>
#include <array>
#include <random>

namespace {

std::mt19937 generator(1); // The same on every rank.

int pick(int lowest, int highest) {
    return lowest + static_cast<int>(generator() % (highest - lowest + 1));
}

/// A datatype made of MPI_INT, and the standard's own description of it. All counts in ints.
struct Model {
    MPI_Datatype type = MPI_INT;
    std::vector<int> places{0};
    int lb = 0, ub = 1;
    bool is_resized = false;

    int extent() const { return ub - lb; }
};

/// `copies` are where the parts go.
Model combined(MPI_Datatype type, const std::vector<std::pair<const Model*, int>>& copies) {
    Model whole{type, {}, INT32_MAX, INT32_MIN};
    whole.is_resized =
        std::ranges::any_of(copies, [](auto& copy) { return copy.first->is_resized; });
    for (const auto& [part, at] : copies) {
        for (int place : part->places) {
            whole.places.push_back(at + place);
        }
        if (part->is_resized == whole.is_resized) {
            whole.lb = std::min(whole.lb, at + part->lb);
            whole.ub = std::max(whole.ub, at + part->ub);
        }
    }
    return whole;
}

Model random_subarray(const Model& old) {
    const std::array sizes{pick(1, 4), pick(1, 4)};
    const std::array lengths{pick(1, sizes[0]), pick(1, sizes[1])};
    const std::array starts{pick(0, sizes[0] - lengths[0]), pick(0, sizes[1] - lengths[1])};
    const int slow = pick(0, 1);
    const int fast = 1 - slow;
    std::vector<std::pair<const Model*, int>> copies;
    for (int row = starts[slow]; row < starts[slow] + lengths[slow]; row++) {
        for (int column = starts[fast]; column < starts[fast] + lengths[fast]; column++) {
            copies.emplace_back(&old, (row * sizes[fast] + column) * old.extent());
        }
    }
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_subarray(2, sizes.data(), lengths.data(), starts.data(),
                             slow == 0 ? MPI_ORDER_C : MPI_ORDER_FORTRAN, old.type, &type);
    return {type, combined(type, copies).places, 0, sizes[0] * sizes[1] * old.extent(), true};
}

Model random_model(int depth) { // NOLINT(misc-no-recursion)
    if (depth == 0) {
        return {};
    }
    const std::array parts{random_model(depth - 1), random_model(pick(0, depth - 1))};
    const Model& old = parts[0];
    const int kind = pick(0, 5);
    MPI_Datatype type = MPI_DATATYPE_NULL;
    if (kind == 0) {
        const int lb = pick(-3, 3);
        const int extent = pick(-2, 9);
        MPI_Type_create_resized(old.type, lb * 4L, extent * 4L, &type);
        return {type, old.places, lb, lb + extent, true};
    }
    if (kind == 1) {
        return random_subarray(old);
    }
    const int count = pick(1, 3);
    const int stride = pick(-4, 4);
    std::array lengths{pick(1, 3), pick(0, 3), pick(1, 2)};
    std::array offsets{pick(-5, 9), pick(-5, 9), pick(-5, 9)};
    const std::array bytes{offsets[0] * 4L, offsets[1] * 4L, offsets[2] * 4L};
    if (kind == 2) {
        MPI_Type_vector(count, lengths[0], stride, old.type, &type);
        lengths.fill(lengths[0]);
        offsets = {0, stride, 2 * stride};
    } else if (kind == 3) {
        MPI_Type_indexed(count, lengths.data(), offsets.data(), old.type, &type);
    } else if (kind == 4) {
        MPI_Type_create_hindexed(count, lengths.data(), bytes.data(), old.type, &type);
    } else {
        const std::array types{old.type, parts[1].type, old.type};
        MPI_Type_create_struct(count, lengths.data(), bytes.data(), types.data(), &type);
    }
    std::vector<std::pair<const Model*, int>> copies;
    for (int block = 0; block < count; block++) {
        const Model& part = parts[kind == 5 ? block % 2 : 0];
        for (int index = 0; index < lengths[block]; index++) {
            copies.emplace_back(&part, offsets[block] * (kind < 4 ? part.extent() : 1) +
                                           index * part.extent());
        }
    }
    return combined(type, copies);
}

/// Two ints stand for the function x -> a x + b. Composing those does not commute.
using Affine = std::array<unsigned, 2>;

Affine compose(Affine f, Affine g) {
    return {f[0] * g[0], f[0] * g[1] + f[1]};
}

/// Each element is an Affine and a gap of one int, which no call may touch.
void compose_all(void* in, void* inout, int* count,
                 MPI_Datatype* /*type*/) { // NOLINT(*-const-parameter)
    for (int index = 0; index < *count; index++) {
        auto& right = *reinterpret_cast<Affine*>(static_cast<unsigned*>(inout) + 3L * index);
        right = compose(*reinterpret_cast<Affine*>(static_cast<unsigned*>(in) + 3L * index), right);
    }
}

class Trial {
  public:
    static constexpr unsigned gap = 777;
    using Data = std::vector<unsigned>;

    Trial(MPI_Comm comm, bool waits) : comm_(comm), waits_(waits) {
        MPI_Comm_rank(comm, &rank_);
        MPI_Comm_size(comm, &size_);
        root_ %= size_;
        MPI_Datatype pair = MPI_DATATYPE_NULL;
        MPI_Type_contiguous(2, MPI_UNSIGNED, &pair);
        MPI_Type_create_resized(pair, 0, 12, &type_);
        MPI_Type_commit(&type_);
        MPI_Type_free(&pair);
        if (is_ordered_) {
            MPI_Op_create(compose_all, 0, &op_);
        }
    }

    void move() {
        Data all = blank(size_);
        call(MPI_Allgather, MPI_Iallgather, block(rank_, 0).data(), count_, type_, all.data(),
             count_, type_);
        CHECK(all == joined([&](int from) { return block(from, 0); }));
        all = joined([&](int to) { return block(rank_, to); });
        Data got = in_place_ ? all : blank(size_);
        call(MPI_Alltoall, MPI_Ialltoall, source(all), count_, type_, got.data(), count_, type_);
        CHECK(got == joined([&](int from) { return block(from, rank_); }));
        Data one = blank(1);
        call(MPI_Scatter, MPI_Iscatter, all.data(), count_, type_, one.data(), count_, type_,
             root_);
        CHECK(one == block(root_, rank_));
        call(MPI_Gather, MPI_Igather, one.data(), count_, type_, got.data(), count_, type_, root_);
        CHECK(rank_ != root_ || got == all);
        call(MPI_Bcast, MPI_Ibcast, one.data(), count_, type_, root_);
        CHECK(one == block(root_, root_));
    }

    void reduce() {
        const Data own = block(rank_, 0);
        auto result = [&] { return in_place_ ? own : blank(1); };
        Data got = result();
        call(MPI_Allreduce, MPI_Iallreduce, source(own), got.data(), count_, type_, op_);
        CHECK(got == folded(size_, 0));
        got = result();
        call(MPI_Reduce, MPI_Ireduce, rank_ == root_ ? source(own) : own.data(), got.data(), count_,
             type_, op_, root_);
        CHECK(rank_ != root_ || got == folded(size_, 0));
        got = result();
        call(MPI_Scan, MPI_Iscan, source(own), got.data(), count_, type_, op_);
        CHECK(got == folded(rank_ + 1, 0));
        got = result();
        call(MPI_Exscan, MPI_Iexscan, source(own), got.data(), count_, type_, op_);
        CHECK(rank_ == 0 || got == folded(rank_, 0));
        const Data all = joined([&](int to) { return block(rank_, to); });
        got = in_place_ ? all : blank(1);
        call(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, source(all), got.data(), count_,
             type_, op_);
        got.resize(own.size());
        CHECK(got == folded(size_, rank_));
    }

  private:
    template <typename... Arguments>
    void call(auto blocking, auto immediate, Arguments... arguments) {
        MPI_Request request = MPI_REQUEST_NULL;
        waits_ ? blocking(arguments..., comm_) : immediate(arguments..., comm_, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }

    const void* source(const Data& data) const { return in_place_ ? MPI_IN_PLACE : data.data(); }
    Data blank(int blocks) const { return Data(3L * count_ * blocks, gap); }

    Data block(int from, int to) const {
        Data data = blank(1);
        for (size_t at = 0; at < data.size(); at += 3) {
            data[at] = 2 * (from * 31 + to + at) + 1;
            data[at + 1] = from * 7 + to * 1009 + at;
        }
        return data;
    }

    Data joined(auto block_of) const {
        Data all;
        for (int other = 0; other < size_; other++) {
            std::ranges::copy(block_of(other), std::back_inserter(all));
        }
        return all;
    }

    Data folded(int ranks, int to) const {
        Data total = block(0, to);
        for (int from = 1; from < ranks; from++) {
            const Data next = block(from, to);
            for (size_t at = 0; at < total.size(); at += 3) {
                const Affine both =
                    is_ordered_ ? compose({total[at], total[at + 1]}, {next[at], next[at + 1]})
                                : Affine{total[at] + next[at], total[at + 1] + next[at + 1]};
                std::ranges::copy(both, &total[at]);
            }
        }
        return total;
    }

    MPI_Comm comm_;
    bool waits_;
    int rank_ = 0, size_ = 0;
    int root_ = pick(0, 100);
    int count_ = std::array{0, 1, 7, 300, 11'000}[pick(0, 4)];
    bool in_place_ = pick(0, 1) == 1;
    bool is_ordered_ = pick(0, 1) == 1;
    MPI_Datatype type_ = MPI_DATATYPE_NULL;
    MPI_Op op_ = MPI_SUM;
};

} // namespace

CASE(random_datatypes_agree_with_their_type_maps) {
    constexpr int middle = 60'000;
    const std::vector<int> memory = pattern(0, 2L * middle);
    for (int round = 0; round < 300; round++) {
        Model model = random_model(pick(1, 3));
        MPI_Type_commit(&model.type);
        MPI_Aint lb = 0;
        MPI_Aint extent = 0;
        MPI_Type_get_extent(model.type, &lb, &extent);
        CHECK(lb == model.lb * 4L && extent == model.extent() * 4L);

        const int count = pick(1, 3);
        std::vector<int> expected;
        for (int element = 0; element < count; element++) {
            for (int place : model.places) {
                expected.push_back(memory.at(middle + element * model.extent() + place));
            }
        }
        std::vector<int> flat(expected.size());
        const int total = static_cast<int>(flat.size());
        MPI_Sendrecv(&memory[middle], count, model.type, (rank + 1) % size, 0, flat.data(), total,
                     MPI_INT, MPI_ANY_SOURCE, 0, world, MPI_STATUS_IGNORE);
        CHECK(flat == expected);

        const int part = pick(0, total);
        std::vector<int> spread(memory.size(), -1);
        std::vector<int> wanted = spread;
        std::for_each_n(flat.begin(), part, [&](int value) { wanted[value] = value; });
        MPI_Status status;
        MPI_Sendrecv(flat.data(), part, MPI_INT, 0, 0, &spread[middle], count, model.type, 0, 0,
                     MPI_COMM_SELF, &status);
        int elements = -1;
        MPI_Get_elements(&status, model.type, &elements);
        CHECK(spread == wanted && elements == part);
    }
}

CASE(random_collectives_agree_with_plain_loops) {
    for (int round = 0; round < 12; round++) {
        const int groups = pick(1, 2);
        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Comm_split(world, rank % groups, rank * pick(-1, 1), &comm);
        Trial trial(comm, round % 2 == 0);
        trial.move();
        trial.reduce();
        MPI_Comm_free(&comm);
    }
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
