// MPI-IO, on files in the working directory that each case removes again.
#include "check.h"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <random>

namespace {

constexpr int scratch = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;

MPI_File open(int mode = scratch) {
    MPI_File file = MPI_FILE_NULL;
    CHECK(MPI_File_open(world, "data", mode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    return file;
}

void close(MPI_File file) {
    CHECK(MPI_File_close(&file) == MPI_SUCCESS && file == MPI_FILE_NULL);
}

/// By way of the C library, once all have written and before any writes again.
template <typename T = int> std::vector<T> contents() {
    MPI_Barrier(world);
    std::ifstream in("data", std::ios::binary | std::ios::ate);
    std::vector<T> all(in.tellg() / sizeof(T));
    in.seekg(0).read(reinterpret_cast<char*>(all.data()), all.size() * sizeof(T));
    MPI_Barrier(world);
    return all;
}

int count_of(const MPI_Status& status, MPI_Datatype type = MPI_INT) {
    int count = 0;
    MPI_Get_count(&status, type, &count);
    return count;
}

/// Each rank sees `length` ints in every `period`.
void interleave(MPI_File file, int length, int period, MPI_Offset start = 8) {
    MPI_Datatype tile = MPI_DATATYPE_NULL;
    const int first = rank * length;
    MPI_Type_create_subarray(1, &period, &length, &first, MPI_ORDER_C, MPI_INT, &tile);
    MPI_Type_commit(&tile);
    CHECK(MPI_File_set_view(file, start, MPI_INT, tile, "native", MPI_INFO_NULL) == MPI_SUCCESS);
    MPI_Type_free(&tile);
}

} // namespace

CASE(random_views_agree_with_a_plain_loop_and_spare_the_gaps) {
    std::mt19937 random(1);
    MPI_File file = open();
    std::vector<int> expected;
    for (int round = 0; round < 6; round++) {
        const int length = 1 + random() % (round % 2 == 0 ? 4 : 900);
        const int period = size * length + random() % 3;
        const int count = 1 + random() % (round == 3 ? 400'000 / size : 3'000);
        const int start = random() % 50;
        interleave(file, length, period);
        for (int writer = 0; writer < size; writer++) {
            const std::vector<int> values = pattern(round * size + writer, count);
            for (int index = 0; index < count; index++) {
                const size_t at = 2 + (start + index) / length * period + writer * length +
                                  (start + index) % length;
                expected.resize(std::max(expected.size(), at + 1));
                expected[at] = values[index];
            }
        }
        const std::vector<int> own = pattern(round * size + rank, count);
        std::vector<int> back(count);
        MPI_Status status;
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_File_seek(file, start, MPI_SEEK_SET);
        if (round % 3 == 0) {
            MPI_File_write_all(file, own.data(), count, MPI_INT, &status);
            MPI_File_read_at(file, start, back.data(), count, MPI_INT, MPI_STATUS_IGNORE);
        } else if (round % 3 == 1) {
            MPI_File_iwrite_all(file, own.data(), count, MPI_INT, &request);
            MPI_Wait(&request, &status);
            MPI_File_read_at_all(file, start, back.data(), count, MPI_INT, MPI_STATUS_IGNORE);
        } else {
            MPI_File_write_all_begin(file, own.data(), count, MPI_INT);
            MPI_File_write_all_end(file, own.data(), &status);
            MPI_File_seek(file, -count, MPI_SEEK_CUR);
            MPI_File_read_all(file, back.data(), count, MPI_INT, MPI_STATUS_IGNORE);
        }
        MPI_Offset position = 0;
        MPI_File_get_position(file, &position);
        CHECK(count_of(status) == count && position == start + count && back == own);
        CHECK(contents() == expected);
    }
    close(file);
}

CASE(reads_stop_at_the_end_of_the_file) {
    MPI_File file = open();
    MPI_File_set_size(file, 8 + 4 * (10 * size + 1));
    interleave(file, 1, size);
    const int expected = rank == 0 ? 11 : 10;
    std::vector<int> values(20, -1);
    MPI_Status status;
    MPI_File_read_at_all(file, 0, values.data(), 20, MPI_INT, &status);
    CHECK(count_of(status) == expected && std::ranges::count(values, 0) == expected);
    MPI_File_read_at(file, 5, values.data(), 20, MPI_INT, &status);
    CHECK(count_of(status) == expected - 5);
    MPI_Offset place = 0;
    MPI_File_seek(file, 0, MPI_SEEK_END);
    MPI_File_get_position(file, &place);
    CHECK(place == expected);
    MPI_File_get_byte_offset(file, 2, &place);
    CHECK(place == 8 + 4 * (2 * size + rank));
    close(file);
}

CASE(the_shared_pointer_gives_each_write_its_own_place) {
    MPI_File file = open();
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    for (int round = 0; round < 5; round++) {
        const int value = round * size + rank;
        MPI_File_write_shared(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE);
    }
    std::vector<int> all = contents();
    std::ranges::sort(all);
    CHECK(all == pattern(0, 5 * size));

    MPI_File_seek_shared(file, -size, MPI_SEEK_CUR);
    MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    all = contents();
    CHECK(std::vector(all.begin() + 4 * size, all.end()) == pattern(0, size));
    MPI_Offset position = 0;
    MPI_File_get_position_shared(file, &position);
    CHECK(position == 5 * size);
    close(file);
}

CASE(atomic_writes_do_not_mix) {
    constexpr int count = 70'000; // More than one transfer.
    MPI_File file = open();
    MPI_File_set_atomicity(file, 1);
    std::vector<int> values(count, rank);
    MPI_File_write_at(file, 0, values.data(), count, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 0, values.data(), count, MPI_INT, MPI_STATUS_IGNORE);
    CHECK(std::ranges::count(values, values[0]) == count);
    close(file);
}

CASE(external32_and_a_representation_of_the_programs_own) {
    MPI_File file = open();
    MPI_Datatype every_other = MPI_DATATYPE_NULL;
    MPI_Type_vector(2, 1, 2, MPI_LONG, &every_other);
    MPI_Type_commit(&every_other);
    MPI_File_set_view(file, 0, MPI_LONG, every_other, "external32", MPI_INFO_NULL);
    MPI_Aint extent = 0;
    MPI_File_get_type_extent(file, every_other, &extent);
    std::vector<long> values{0x01020304, -2};
    MPI_File_write_at_all(file, 0, values.data(), rank == 0 ? 2 : 0, MPI_LONG, MPI_STATUS_IGNORE);
    CHECK(extent == 12 && contents<uint8_t>() ==
                              std::vector<uint8_t>({1, 2, 3, 4, 0, 0, 0, 0, 255, 255, 255, 254}));
    MPI_Status status;
    MPI_File_read_at(file, 1, values.data(), 2, MPI_LONG, &status);
    CHECK(values[0] == -2 && count_of(status, MPI_LONG) == 1);

    auto widen = [](void* user, MPI_Datatype, int count, void* bytes, MPI_Offset, void*) {
        std::copy_n(static_cast<uint8_t*>(bytes), count, static_cast<long*>(user));
        return MPI_SUCCESS;
    };
    auto one_byte = [](MPI_Datatype, MPI_Aint* in_file, void*) {
        return (*in_file = 1, MPI_SUCCESS);
    };
    MPI_Register_datarep("tiny", widen, MPI_CONVERSION_FN_NULL, one_byte, nullptr);
    CHECK(MPI_Register_datarep("tiny", widen, widen, one_byte, nullptr) == MPI_ERR_DUP_DATAREP);
    MPI_File_set_view(file, 0, MPI_LONG, every_other, "tiny", MPI_INFO_NULL);
    MPI_File_read(file, values.data(), 2, MPI_LONG, MPI_STATUS_IGNORE);
    CHECK(values == std::vector<long>({1, 3}));
    close(file);
}

CASE(file_errors_are_the_standards_classes_on_every_rank) {
    MPI_File file = MPI_FILE_NULL;
    auto try_open = [&](const char* name, int mode) {
        return MPI_File_open(world, name, mode, MPI_INFO_NULL, &file);
    };
    CHECK(try_open("data", MPI_MODE_RDONLY) == MPI_ERR_NO_SUCH_FILE && file == MPI_FILE_NULL);
    CHECK(try_open(".", MPI_MODE_RDONLY) == MPI_ERR_BAD_FILE);
    CHECK(try_open("data", MPI_MODE_RDONLY | MPI_MODE_CREATE) == MPI_ERR_AMODE);
    CHECK(try_open("data", rank == 0 ? MPI_MODE_RDWR : MPI_MODE_RDONLY) == MPI_ERR_NOT_SAME);
    CHECK(MPI_File_delete("data", MPI_INFO_NULL) == MPI_ERR_NO_SUCH_FILE);
    CHECK(MPI_File_sync(MPI_FILE_NULL) == MPI_ERR_FILE);
    MPI_Barrier(world);

    int value = 0;
    file = open(MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY);
    CHECK(MPI_File_read(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE) == MPI_ERR_ACCESS);
    CHECK(MPI_File_write_at(file, -1, &value, 1, MPI_INT, MPI_STATUS_IGNORE) == MPI_ERR_ARG);
    CHECK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, rank == 0 ? "other" : "native",
                            MPI_INFO_NULL) == MPI_ERR_UNSUPPORTED_DATAREP);
    CHECK(MPI_File_set_view(file, 0, MPI_INT, MPI_SHORT, "native", MPI_INFO_NULL) == MPI_ERR_TYPE);
    MPI_Datatype overlapping = MPI_DATATYPE_NULL;
    MPI_Type_vector(2, 2, 1, MPI_INT, &overlapping);
    MPI_Type_commit(&overlapping);
    CHECK(MPI_File_set_view(file, 0, MPI_INT, overlapping, "native", MPI_INFO_NULL) == MPI_ERR_IO);
    CHECK(MPI_File_write_all_end(file, &value, MPI_STATUS_IGNORE) == MPI_ERR_IO);
    MPI_File_preallocate(file, 12);
    close(file);
    CHECK(try_open("data", MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY) ==
          MPI_ERR_FILE_EXISTS);

    file = open(MPI_MODE_RDONLY | MPI_MODE_APPEND | MPI_MODE_DELETE_ON_CLOSE);
    MPI_Offset position = 0;
    MPI_File_get_position(file, &position);
    CHECK(position == 12);
    CHECK(MPI_File_write(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE) == MPI_ERR_READ_ONLY);
    close(file);
    CHECK(!std::ifstream("data"));
}

PART(write_interleaved_and_crash) {
    constexpr int count = 50'000;
    MPI_File file = open(MPI_MODE_CREATE | MPI_MODE_WRONLY);
    interleave(file, 1, size, arguments.empty() ? 8 : std::stol(arguments[0]));
    const std::vector<int> values(count, rank);
    const int code = MPI_File_write_all(file, values.data(), count, MPI_INT, MPI_STATUS_IGNORE);
    std::printf("%s\n", code == MPI_ERR_NO_SPACE ? "no space" : "written");
    MPI_File_sync(file);
    if (rank == 0) {
        std::getchar();
        std::abort();
    }
    MPI_Barrier(world);
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
