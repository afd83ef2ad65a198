// What dynamic programs ask of Linux, and how the host's software looks to them. The cases hold on
// Linux too.
#include "check.h"

#include <algorithm>
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <poll.h>
#include <pthread.h>
#include <pwd.h>
#include <sstream>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <thread>
#include <unistd.h>

namespace fs = std::filesystem;

static std::string text_of(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
}

static std::string path_of_libc() {
    Dl_info facts{};
    CHECK(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &facts) != 0);
    return facts.dli_fname;
}

CASE(a_library_is_opened_called_and_closed_many_times) {
    CHECK(getauxval(AT_BASE) != 0);
    for (int round = 0; round < 20; round++) {
        void* library = dlopen("libresolv.so.2", RTLD_NOW);
        CHECK(library);
        const auto read_16 =
            reinterpret_cast<unsigned (*)(const char*)>(dlsym(library, "ns_get16"));
        CHECK(read_16("\1\2") == 258);
        CHECK(dlclose(library) == 0);
    }
    CHECK(!dlopen("libabsent.so.1", RTLD_NOW) && std::strstr(dlerror(), "libabsent.so.1"));
}

CASE(an_exception_crosses_libraries_in_a_thread) {
    bool was_caught = false;
    std::thread([&] {
        try {
            (void)std::stoi("none");
        } catch (const std::invalid_argument&) {
            was_caught = true;
        }
    }).join();
    CHECK(was_caught);
}

CASE(a_write_to_a_librarys_constants_stays_in_its_rank) {
    const auto version = reinterpret_cast<char* (*)()>(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"));
    char* text = version();
    if (rank == 0) {
        CHECK(mprotect(text - reinterpret_cast<uintptr_t>(text) % 4096, 4096,
                       PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
        text[0] = 'X';
    }
    MPI_Barrier(world);
    CHECK(text[0] == (rank == 0 ? 'X' : '2') && text[1] == '.');
}

CASE(a_system_file_reads_seeks_and_maps_as_any_other) {
    const int file = open(path_of_libc().c_str(), O_RDONLY);
    const int copy = dup(file);
    struct stat facts {};
    CHECK(fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_size > 1'000'000);
    std::string whole(facts.st_size + 1, 0);
    CHECK(read(file, whole.data(), 1) == 1 && close(file) == 0);
    CHECK(read(copy, &whole[1], whole.size()) == facts.st_size - 1 && whole.starts_with("\177ELF"));
    CHECK(read(copy, whole.data(), 1) == 0 && lseek(copy, -3, SEEK_END) == facts.st_size - 3);
    CHECK(lseek(copy, -1, SEEK_SET) == -1 && errno == EINVAL);
    CHECK(write(copy, "x", 1) == -1 && errno == EBADF);
    auto* mapped =
        static_cast<char*>(mmap(nullptr, facts.st_size, PROT_READ, MAP_PRIVATE, copy, 0));
    CHECK(mapped != MAP_FAILED && std::equal(mapped, mapped + facts.st_size, whole.begin()));
}

CASE(a_system_folder_is_listed_in_pieces_and_again) {
    const fs::path libc = path_of_libc();
    DIR* folder = opendir(libc.parent_path().c_str());
    CHECK(folder);
    std::vector<std::pair<long, std::string>> entries;
    for (long at = 0; const dirent* entry = readdir(folder); at = telldir(folder)) {
        entries.emplace_back(at, entry->d_name);
    }
    CHECK(std::ranges::count(entries, libc.filename().string(),
                             [](auto& each) { return each.second; }) == 1);
    for (const auto& [at, name] : {entries.back(), entries.front()}) {
        seekdir(folder, at);
        CHECK(readdir(folder)->d_name == name);
    }
    struct stat facts {};
    CHECK(fstatat(dirfd(folder), libc.filename().c_str(), &facts, 0) == 0 &&
          S_ISREG(facts.st_mode));
    rewinddir(folder); // At the end of a folder, ext4's position is too large for any read.
    CHECK(read(dirfd(folder), &facts, 1) == -1 && errno == EISDIR);
}

CASE(the_process_finds_its_program_and_its_stack) {
    CHECK(fs::canonical("/proc/self/exe") == fs::canonical(program_invocation_name));
    CHECK(fs::is_symlink("/proc/self/exe") && text_of("/proc/self/exe").starts_with("\177ELF"));
    pthread_attr_t attributes;
    void* bottom = nullptr;
    size_t stack_size = 0;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_getstack(&attributes, &bottom, &stack_size);
    CHECK(static_cast<size_t>(reinterpret_cast<char*>(&bottom) - static_cast<char*>(bottom)) <
          stack_size);
    CHECK(text_of("/proc/self/maps").find(" r-xp ") != std::string::npos);
}

CASE(the_process_finds_its_user_its_cores_and_its_memory) {
    const passwd* user = getpwuid(getuid());
    CHECK(user && *user->pw_name != 0 && getpwnam(std::string(user->pw_name).c_str()));
    const std::string cpuinfo = text_of("/proc/cpuinfo");
    long cores = 0;
    for (size_t at = 0; (at = cpuinfo.find("processor\t:", at)) != std::string::npos; at++) {
        cores++;
    }
    CHECK(cores == sysconf(_SC_NPROCESSORS_ONLN));
    CHECK(sched_getcpu() < sysconf(_SC_NPROCESSORS_CONF));
    std::string label;
    long kibibytes = 0;
    std::ifstream("/proc/meminfo") >> label >> kibibytes;
    CHECK(label == "MemTotal:" && kibibytes == sysconf(_SC_PHYS_PAGES) * 4);
}

CASE(poll_and_select_find_files_ready_and_otherwise_wait) {
    const int file = open("/dev/zero", O_RDONLY);
    std::vector<pollfd> entries{
        {file, POLLIN, 0}, {1, POLLOUT, 0}, {-1, POLLIN, 0}, {900, POLLIN, 0}};
    CHECK(poll(entries.data(), entries.size(), -1) == 3);
    CHECK(entries[0].revents == POLLIN && entries[1].revents == POLLOUT &&
          entries[2].revents == 0 && entries[3].revents == POLLNVAL);
    fd_set readable{};
    fd_set failed{};
    FD_SET(file, &readable);
    FD_SET(file, &failed);
    CHECK(select(file + 1, &readable, nullptr, &failed, nullptr) == 1);
    CHECK(FD_ISSET(file, &readable) && !FD_ISSET(file, &failed));
    const double start = MPI_Wtime();
    CHECK(poll(nullptr, 0, 30) == 0 && MPI_Wtime() - start >= 0.03);
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
