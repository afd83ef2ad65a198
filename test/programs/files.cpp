// Files as ordinary programs use them. Each case also runs on Linux, which shows what is right.
#include "check.h"

#include <array>
#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <random>
#include <set>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <thread>
#include <unistd.h>

namespace fs = std::filesystem;

namespace {

std::string own(const std::string& name) {
    return name + std::to_string(rank);
}

std::string content(const fs::path& path) {
    std::ifstream in(path);
    return {std::istreambuf_iterator<char>(in), {}};
}

bool fails(long result, int error) {
    return result == -1 && errno == error;
}

} // namespace

CASE(a_large_file_comes_back_whole) {
    const std::vector<int> data = pattern(rank, 300'000);
    const int file = open(own("large").c_str(), O_RDWR | O_CREAT | O_EXCL, 0600);
    CHECK(write(file, data.data(), 1'200'000) == 1'200'000 && fsync(file) == 0);
    std::vector<int> back(data.size() + 1);
    CHECK(lseek(file, 0, SEEK_SET) == 0 && read(file, back.data(), 1'200'004) == 1'200'000);
    back.pop_back();
    CHECK(back == data && pread(file, back.data(), 4, 8) == 4 && back[0] == data[2]);

    auto* mapped =
        static_cast<int*>(mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 4096));
    CHECK(mapped[5]++ == data[1029] && pread(file, back.data(), 4, 1029L * 4) == 4 &&
          back[0] == data[1029]);
    struct stat facts {};
    CHECK(ftruncate(file, 10) == 0 && fstat(file, &facts) == 0 && facts.st_size == 10);
    CHECK(facts.st_mode == (S_IFREG | 0600) && close(file) == 0);
}

/// A node has 2 MiB of such a call under way at once.
CASE(a_call_of_many_requests_moves_the_position_by_what_it_returns) {
    constexpr long bytes = 5'000'000;
    const std::vector<int> data = pattern(rank, bytes / 4);
    const int file = open(own("many").c_str(), O_RDWR | O_CREAT | O_EXCL, 0600);
    CHECK(write(file, data.data(), bytes) == bytes && lseek(file, 0, SEEK_CUR) == bytes);
    std::vector<int> back(2 * data.size());
    CHECK(lseek(file, 4, SEEK_SET) == 4 && read(file, &back[1], 2 * bytes - 4) == bytes - 4);
    CHECK(lseek(file, 0, SEEK_CUR) == bytes && std::equal(data.begin() + 1, data.end(), &back[1]));
    CHECK(pwrite(file, data.data(), 600'000, 8) == 600'000 &&
          pread(file, back.data(), 600'008, 0) == 600'008);
    CHECK(std::equal(&back[2], &back[150'002], data.data()) && back[1] == data[1]);
}

/// A node reads ahead of these.
CASE(small_reads_among_other_calls_give_the_bytes_at_the_position) {
    constexpr long count = 60'000;
    std::vector<int> data = pattern(rank, count);
    const int made = open(own("steps").c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600);
    CHECK(write(made, data.data(), 4 * count) == 4 * count && close(made) == 0);
    const int file = open(own("steps").c_str(), O_RDWR);
    std::mt19937 random(rank);
    std::array<int, 256> got{};
    for (long step = 0, at = 0; step < 1'000; step++) {
        if (const unsigned choice = random() % 60; choice == 0) {
            at = static_cast<long>(random() % count);
            CHECK(lseek(file, 4 * at, SEEK_SET) == 4 * at);
        } else if (choice == 1) {
            CHECK(lseek(file, 0, SEEK_CUR) == 4 * at);
        } else if (step == 900 && at < count) {
            CHECK(write(file, &(data[at++] = -1), 4) == 4 && lseek(file, -4, SEEK_CUR) == 4 * --at);
        } else {
            const long wanted = choice % 2 == 0 ? 256 : 1 + choice;
            const long left = std::min(wanted, count - at);
            CHECK(read(file, got.data(), 4 * wanted) == 4 * left);
            CHECK(std::equal(got.begin(), got.begin() + left, data.begin() + at));
            at += left;
        }
    }
}

CASE(a_reader_sees_a_change_just_ahead_of_it_at_once) {
    for (const std::string change : {"write", "truncate", "reopen"}) {
        if (rank == 0) {
            std::ofstream(change) << std::string(4'000, 'a');
        }
        MPI_Barrier(world);
        const int file = open(change.c_str(), O_RDWR);
        char got = 0;
        for (int step = 0; rank > 0 && step < 20; step++) {
            CHECK(read(file, &got, 1) == 1 && got == 'a');
        }
        MPI_Barrier(world);
        if (rank == 0) {
            CHECK(change == "write"      ? pwrite(file, "b", 1, 20) == 1
                  : change == "truncate" ? truncate(change.c_str(), 20) == 0
                                         : open(change.c_str(), O_WRONLY | O_TRUNC) >= 0);
        }
        MPI_Barrier(world);
        CHECK(rank == 0 || (change == "write" ? read(file, &got, 1) == 1 && got == 'b'
                                              : read(file, &got, 1) == 0));
    }
}

CASE(what_one_rank_has_flushed_the_next_finds) {
    FILE* log = std::fopen("log", "a");
    std::string expected;
    for (int turn = 0; turn < 3 * size; turn++) {
        if (turn % size == rank) {
            CHECK(content("log") == expected && std::fprintf(log, "%d\n", turn) > 0 &&
                  std::fflush(log) == 0);
        }
        expected += std::to_string(turn) + '\n';
        MPI_Barrier(world);
    }
}

CASE(folders_are_made_listed_entered_and_removed) {
    const fs::path top = fs::current_path() / own("top");
    CHECK(fs::create_directories(top / "a/b") && !fs::create_directories(top));
    std::ofstream(top / "a/one") << "1";
    fs::rename(top / "a/one", top / "a/two");
    fs::copy_file(top / "a/two", top / "a/three");
    fs::create_symlink("../two", top / "a/b/link");
    std::set<std::string> names;
    for (const auto& entry : fs::recursive_directory_iterator(top)) {
        names.insert(entry.path().lexically_relative(top));
    }
    CHECK(names == (std::set<std::string>{"a", "a/b", "a/b/link", "a/three", "a/two"}));
    fs::current_path(top / "a/b");
    CHECK(content("link") == "1" && content("../three") == "1" &&
          fs::canonical("link") == top / "a/two");
    CHECK(fs::is_symlink("link") && fs::space(".").capacity > 0);
    fs::current_path(top / "..");
    CHECK(fs::remove_all(top) == 6 && !fs::exists(top));
}

CASE(errors_are_those_of_linux) {
    const std::string name = own("plain");
    const int file = open(name.c_str(), O_RDONLY | O_CREAT, 0644);
    CHECK(fails(open("absent/x", O_WRONLY | O_CREAT, 0644), ENOENT) &&
          fails(open("", O_RDONLY), ENOENT));
    CHECK(fails(open(name.c_str(), O_CREAT | O_EXCL, 0644), EEXIST) &&
          fails(mkdir(".", 0755), EEXIST));
    CHECK(fails(open((name + "/x").c_str(), O_RDONLY), ENOTDIR) &&
          fails(chdir(name.c_str()), ENOTDIR));
    CHECK(fails(open(name.c_str(), O_RDONLY | O_DIRECTORY), ENOTDIR) &&
          fails(open(".", O_WRONLY), EISDIR));
    CHECK(fails(write(file, "x", 1), EBADF) && fails(lseek(file, -1, SEEK_SET), EINVAL));
    CHECK(close(file) == 0 && fails(close(file), EBADF));
    CHECK(symlink(own("loop").c_str(), own("loop").c_str()) == 0 &&
          fails(open(own("loop").c_str(), O_RDONLY), ELOOP));
    CHECK(fails(open(std::string(300, 'n').c_str(), O_RDONLY), ENAMETOOLONG));
}

CASE(devices_and_duplicates_behave) {
    std::array<char, 32> bytes{1};
    const std::array<char, 32> zeros{};
    CHECK(read(open("/dev/zero", O_RDONLY), bytes.data(), 32) == 32 && bytes == zeros);
    CHECK(read(open("/dev/urandom", O_RDONLY), bytes.data(), 32) == 32 && bytes != zeros);
    const int null = open("/dev/null", O_RDWR);
    CHECK(write(null, "x", 1) == 1 && read(null, bytes.data(), 1) == 0);

    CHECK(std::freopen(own("output").c_str(), "w", stdout));
    const int copy = dup(STDOUT_FILENO);
    CHECK(std::puts("first") > 0 && std::fclose(stdout) == 0 && write(copy, "second", 6) == 6);
    CHECK(content(own("output")) == "first\nsecond");
    FILE* nameless = std::tmpfile();
    CHECK(std::fputc('t', nameless) == 't' && std::fseek(nameless, 0, SEEK_SET) == 0 &&
          std::fgetc(nameless) == 't');
}

CASE(a_lock_keeps_other_ranks_out) {
    const int file = open("counter", O_RDWR | O_CREAT, 0644);
    int count = 0;
    for (int round = 0; round < 10; round++) {
        CHECK(flock(file, LOCK_EX) == 0 && pread(file, &count, 4, 0) >= 0);
        CHECK(pwrite(file, &++count, 4, 0) == 4 && flock(file, LOCK_UN) == 0);
    }
    MPI_Barrier(world);
    CHECK(pread(file, &count, 4, 0) == 4 && count == 10 * size);
}

CASE(several_threads_use_files_at_once) {
    std::vector<std::jthread> threads;
    for (char letter : {'a', 'b', 'c', 'd'}) {
        threads.emplace_back([=] {
            const std::string text(100'000, letter);
            std::ofstream(own({letter})) << text;
            CHECK(content(own({letter})) == text);
        });
    }
}

/// Takes pairs of an action and a path, and prints how each went.
PART(attempt) {
    for (size_t index = 0; index + 1 < arguments.size(); index += 2) {
        const std::string& action = arguments[index];
        const char* path = arguments[index + 1].c_str();
        struct stat facts {};
        const std::vector<char> block(100'000, 'x');
        long result = action == "read"     ? open(path, O_RDONLY)
                      : action == "stat"   ? stat(path, &facts)
                      : action == "remove" ? std::remove(path)
                      : action == "chmod"  ? chmod(path, 0777)
                      : action == "link"   ? link(path, "linked")
                      : action == "rename" ? std::rename(path, "renamed")
                                           : open(path, O_WRONLY | O_CREAT, 0644);
        for (const long file = result; action == "fill" && result >= 0;) {
            result = write(static_cast<int>(file), block.data(), block.size());
        }
        std::puts(result < 0 ? strerrorname_np(errno) : "ok");
    }
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
