// mpiprime [-o|--stdout] N: counts the primes up to N with a sieve, and with -o lists them.
//
// The exchange is that of FreeNOS's mpiprime, so its host program can be rank 0. With M being N
// rounded up to a multiple of the world's size, root = floor(sqrt(M)) and per = (M - root) / size,
// rank r sends `per` bytes for the numbers from root + r * per, and 1 marks a prime.
#include <algorithm>
#include <charconv>
#include <climits>
#include <cmath>
#include <cstdio>
#include <mpi.h>
#include <optional>
#include <string_view>
#include <vector>

namespace {

struct Request {
    long limit = -1;
    bool list = false;
};

std::optional<Request> parse(int argc, char** argv) {
    Request request;
    for (int index = 1; index < argc; index++) {
        const std::string_view word = argv[index];
        if (word == "-o" || word == "--stdout") {
            request.list = true;
        } else if (request.limit >= 0 ||
                   std::from_chars(word.begin(), word.end(), request.limit).ptr != word.end() ||
                   request.limit < 0) {
            return std::nullopt;
        }
    }
    return request.limit >= 0 && request.limit <= INT_MAX ? std::optional(request) : std::nullopt;
}

long square_root(long number) {
    return static_cast<long>(std::sqrt(static_cast<double>(number)));
}

using Marks = std::vector<unsigned char>;

/// Marks the primes among `count` numbers from `first`, a cache-sized piece at a time.
Marks sieve(long first, long count) { // NOLINT(misc-no-recursion): on the square root.
    constexpr long piece = 64L * 1024;
    const long end = first + count;
    Marks marks(count, 1);
    std::fill_n(marks.begin(), std::clamp(2 - first, 0L, count), 0);
    const Marks small = end > 4 ? sieve(0, square_root(end) + 1) : Marks{};
    std::vector<long> primes;
    for (long number = 0; number < std::ssize(small); number++) {
        if (small[number] != 0) {
            primes.push_back(number);
        }
    }
    for (long low = first; low < end; low += piece) {
        for (long prime : primes) {
            const long start = std::max(prime * prime, (low + prime - 1) / prime * prime);
            for (long multiple = start; multiple < std::min(low + piece, end); multiple += prime) {
                marks[multiple - first] = 0;
            }
        }
    }
    return marks;
}

/// Takes the marks of all numbers from 0 up, in order.
class Tally {
  public:
    explicit Tally(Request request) : request_(request) {}

    void add(const Marks& marks) {
        for (unsigned char mark : marks) {
            if (mark != 0 && next_ <= request_.limit) {
                count_++;
                if (request_.list) {
                    std::printf("%ld\n", next_);
                }
            }
            next_++;
        }
    }

    long next() const { return next_; }
    long count() const { return count_; }

  private:
    Request request_;
    long next_ = 0;
    long count_ = 0;
};

void run(Request request, int rank, int size) {
    const long rounded = (request.limit + size - 1) / size * size;
    const long root = square_root(rounded);
    const auto per = static_cast<int>((rounded - root) / size);
    Marks marks = sieve(root + long{rank} * per, per);
    if (rank != 0) {
        MPI_Send(marks.data(), per, MPI_UNSIGNED_CHAR, 0, 0, MPI_COMM_WORLD);
        return;
    }
    Tally tally(request);
    tally.add(sieve(0, root));
    tally.add(marks);
    for (int from = 1; from < size; from++) {
        MPI_Recv(marks.data(), per, MPI_UNSIGNED_CHAR, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        tally.add(marks);
    }
    tally.add(sieve(tally.next(), rounded + 1 - tally.next())); // What the division left over.
    std::printf("%ld primes up to %ld\n", tally.count(), request.limit);
}

} // namespace

int main(int argc, char** argv) {
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const auto request = parse(argc, argv);
    if (request) {
        std::setvbuf(stdout, nullptr, _IOFBF, BUFSIZ);
        run(*request, rank, size);
    } else if (rank == 0) {
        std::fputs("usage: mpiprime [-o|--stdout] N, with N from 0 to 2147483647\n", stderr);
    }
    MPI_Finalize();
    return request ? 0 : 2;
}
