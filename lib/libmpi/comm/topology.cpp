#include "libmpi/comm/topology.h"

#include <algorithm>
#include <mpi.h>

namespace barempi::mpi {
namespace {

template <typename Coordinates>
int linear_rank(const Topology& grid, const Coordinates& coordinates) {
    int64_t rank = 0;
    for (size_t d = 0; d < grid.dims.size(); d++) {
        const int64_t size = grid.dims[d];
        const int64_t wrapped = (coordinates[d] % size + size) % size;
        if (wrapped != coordinates[d] && grid.periods[d] == 0) {
            return MPI_PROC_NULL;
        }
        rank = rank * size + wrapped;
    }
    return static_cast<int>(rank);
}

/// The most even way to write a number as a product of some factors, in descending order: the least
/// difference between the first and the last, and of such ways the one whose smallest factors are
/// largest.
class Factoring {
  public:
    Factoring(int number, size_t count) : count_(count) {
        for (int divisor = 1; divisor <= number / divisor; divisor++) {
            if (number % divisor == 0) {
                divisors_.insert(divisors_.end(), {divisor, number / divisor});
            }
        }
        std::ranges::sort(divisors_);
        divisors_.erase(std::ranges::unique(divisors_).begin(), divisors_.end());
        search(number);
    }

    std::vector<int> best;

  private:
    static std::vector<int> evenness(std::vector<int> factors) {
        factors.push_back(factors.back() - factors.front());
        return {factors.rbegin(), factors.rend()};
    }

    void search(int rest) { // NOLINT(misc-no-recursion): each level at least halves `rest`.
        if (rest == 1) {
            std::vector<int> found = tried_;
            found.resize(count_, 1);
            if (best.empty() || evenness(found) > evenness(best)) {
                best = found;
            }
            return;
        }
        for (int divisor : divisors_) {
            if (tried_.size() == count_ || divisor > (tried_.empty() ? rest : tried_.back())) {
                break;
            }
            const bool may_be_better = best.empty() || tried_.empty() ||
                                       tried_.front() - divisor <= best.front() - best.back();
            if (divisor > 1 && rest % divisor == 0 && may_be_better) {
                tried_.push_back(divisor);
                search(rest / divisor);
                tried_.pop_back();
            }
        }
    }

    size_t count_;
    std::vector<int> divisors_, tried_;
};

} // namespace

std::vector<int> coordinates_of(const Topology& grid, int rank) {
    std::vector<int> coordinates(grid.dims.size());
    for (size_t d = grid.dims.size(); d-- > 0; rank /= grid.dims[d]) {
        coordinates[d] = rank % grid.dims[d];
    }
    return coordinates;
}

int rank_at(const Topology& grid, std::span<const int> coordinates) {
    return linear_rank(grid, coordinates);
}

int shifted(const Topology& grid, int rank, size_t direction, int64_t distance) {
    const std::vector<int> own = coordinates_of(grid, rank);
    std::vector<int64_t> coordinates(own.begin(), own.end());
    coordinates[direction] += distance;
    return linear_rank(grid, coordinates);
}

Topology with_neighbours(Topology grid, int rank) {
    for (size_t d = 0; d < grid.dims.size(); d++) {
        grid.sources.insert(grid.sources.end(),
                            {shifted(grid, rank, d, -1), shifted(grid, rank, d, 1)});
    }
    grid.destinations = grid.sources;
    return grid;
}

std::vector<int> balanced_factors(int number, size_t count) {
    return Factoring(number, count).best;
}

} // namespace barempi::mpi
