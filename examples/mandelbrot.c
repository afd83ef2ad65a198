/* Draws the Mandelbrot set and estimates its area. The rows are dealt out to the ranks like cards,
 * since those near the axis take the longest. */
#include <mpi.h>
#include <stdio.h>

enum { ROWS = 24, COLUMNS = 72, SAMPLES = 6, STEPS = 500 };
static const double LEFT = -2.1, WIDTH = 2.8, TOP = 1.2, HEIGHT = 2.4;

static int is_inside(double real, double imaginary) {
    double x = 0, y = 0;
    for (int step = 0; step < STEPS; step++) {
        const double next_x = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next_x;
        if (x * x + y * y > 4) {
            return 0;
        }
    }
    return 1;
}

/* How many of a cell's SAMPLES x SAMPLES points are in the set. */
static int sample_cell(int row, int column) {
    int inside = 0;
    for (int i = 0; i < SAMPLES; i++) {
        for (int j = 0; j < SAMPLES; j++) {
            inside += is_inside(LEFT + WIDTH * (column + (j + 0.5) / SAMPLES) / COLUMNS,
                                TOP - HEIGHT * (row + (i + 0.5) / SAMPLES) / ROWS);
        }
    }
    return inside;
}

static void draw(int cells[ROWS][COLUMNS], int ranks, double seconds) {
    const int points = SAMPLES * SAMPLES;
    long inside = 0;
    for (int row = 0; row < ROWS; row++) {
        for (int column = 0; column < COLUMNS; column++) {
            putchar(" .:+#"[(4 * cells[row][column] + points - 1) / points]);
            inside += cells[row][column];
        }
        putchar('\n');
    }
    char node[MPI_MAX_PROCESSOR_NAME];
    int length;
    MPI_Get_processor_name(node, &length);
    printf("The area is about %.2f. That took %d ranks %.2f s; rank 0 is on %s.\n",
           WIDTH * HEIGHT * inside / (ROWS * COLUMNS * points), ranks, seconds, node);
}

int main(int argc, char** argv) {
    static int mine[ROWS][COLUMNS], all[ROWS][COLUMNS];
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    const double start = MPI_Wtime();
    for (int row = rank; row < ROWS; row += ranks) {
        for (int column = 0; column < COLUMNS; column++) {
            mine[row][column] = sample_cell(row, column);
        }
    }
    MPI_Reduce(mine, all, ROWS * COLUMNS, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        draw(all, ranks, MPI_Wtime() - start);
    }
    MPI_Finalize();
    return 0;
}
