// Heat spreads from two burners under a plate with cold edges. Each rank has a band of rows, and
// swaps its outermost ones with its neighbours at every step. Together they write a picture,
// heat.ppm, which is the same for any number of ranks.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <mpi.h>
#include <string>
#include <vector>

constexpr int side = 128;
constexpr int steps = 400;

using Row = std::array<float, side>;

struct Band {
    int first, count; // Of the plate's rows.
    int above, below; // Ranks.
    // Row 0 and row count + 1 are the neighbours'.
    std::vector<Row> rows = std::vector<Row>(count + 2);
};

bool is_burner(int y, int x) {
    auto within = [&](int cy, int cx, int r) {
        return (y - cy) * (y - cy) + (x - cx) * (x - cx) < r * r;
    };
    return within(48, 44, 16) || within(88, 86, 9);
}

void swap_edges(Band& band) {
    auto shift = [&](int out, int to, int in, int from) {
        MPI_Sendrecv(band.rows[out].data(), side, MPI_FLOAT, to, 0, band.rows[in].data(), side,
                     MPI_FLOAT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    };
    shift(1, band.above, band.count + 1, band.below);
    shift(band.count, band.below, 0, band.above);
}

void relax(Band& band) {
    const std::vector<Row> old = band.rows;
    for (int y = 1; y <= band.count; y++) {
        for (int x = 1; x < side - 1; x++) {
            const float around = old[y - 1][x] + old[y + 1][x] + old[y][x - 1] + old[y][x + 1];
            band.rows[y][x] = is_burner(band.first + y - 1, x) ? 1 : around / 4;
        }
    }
}

// From black through red and yellow to white.
void draw(const Band& band, const char* name) {
    const std::string header = "P6 " + std::to_string(side) + " " + std::to_string(side) + " 255\n";
    std::string bytes = band.first == 0 ? header : "";
    for (int y = 1; y <= band.count; y++) {
        for (const float heat : band.rows[y]) {
            for (const float onset : {0.0F, 1.0F, 2.0F}) {
                bytes +=
                    static_cast<char>(std::lround(255 * std::clamp(3 * heat - onset, 0.F, 1.F)));
            }
        }
    }
    MPI_File file = MPI_FILE_NULL;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_set_size(file, 0);
    MPI_File_write_ordered(file, bytes.data(), static_cast<int>(bytes.size()), MPI_CHAR,
                           MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

int main(int argc, char** argv) {
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size > side) {
        std::fprintf(stderr, "heat: give at most %d ranks\n", side);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    const int first = side * rank / size;
    Band band{first, side * (rank + 1) / size - first, rank > 0 ? rank - 1 : MPI_PROC_NULL,
              rank < size - 1 ? rank + 1 : MPI_PROC_NULL};
    for (int step = 0; step < steps; step++) {
        swap_edges(band);
        relax(band);
    }
    draw(band, "heat.ppm");
    if (rank == 0) {
        std::puts("The picture is in heat.ppm.");
    }
    return MPI_Finalize();
}
