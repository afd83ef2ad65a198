// Pipes and child processes. Each case holds on Linux too. The children run this same program.
#include "check.h"

#include <array>
#include <atomic>
#include <csignal>
#include <fcntl.h>
#include <fstream>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace {

const char* const self = "/proc/self/exe";

pid_t in_child(auto work) {
    const pid_t id = fork();
    CHECK(id >= 0);
    if (id == 0) {
        _exit(work());
    }
    return id;
}

int status_of(pid_t child) {
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child);
    return status;
}

std::array<int, 2> make_pipe(int flags = 0) {
    std::array<int, 2> ends{};
    CHECK(pipe2(ends.data(), flags) == 0);
    return ends;
}

std::string read_all(int descriptor) {
    std::string text;
    std::array<char, 5000> piece{};
    for (ssize_t got = 0; (got = read(descriptor, piece.data(), piece.size())) > 0;) {
        text.append(piece.data(), got);
    }
    close(descriptor);
    return text;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (std::string& word : words) {
        pointers.push_back(word.data());
    }
    pointers.push_back(nullptr);
    return pointers;
}

/// Runs a program with posix_spawn, and returns its output, or the name of the error.
std::string spawn(const std::string& path, std::vector<std::string> words,
                  std::vector<std::string> variables = {}) {
    const auto [from, to] = make_pipe(O_CLOEXEC);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, to, 1);
    pid_t child = 0;
    const int error = posix_spawn(&child, path.c_str(), &actions, nullptr,
                                  pointers_to(words).data(), pointers_to(variables).data());
    posix_spawn_file_actions_destroy(&actions);
    close(to);
    const std::string text = read_all(from);
    CHECK(error != 0 || status_of(child) == 0);
    return error != 0 ? strerrorname_np(error) : text;
}

std::string own_path() {
    std::array<char, 4096> path{};
    return {path.data(), static_cast<size_t>(readlink(self, path.data(), path.size()))};
}

std::string write_program(const std::string& name, const std::string& text, mode_t mode = 0700) {
    std::string path = "./" + name + std::to_string(rank);
    std::ofstream(path) << text;
    chmod(path.c_str(), mode);
    return path;
}

int echo(char** words) {
    for (char** list : {words, environ}) {
        for (; *list; list++) {
            std::printf("%s|", *list);
        }
    }
    return 0;
}

/// Says what an exec has kept.
int tell_state() {
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, nullptr, &blocked);
    std::printf("%d %d %d %d %d %d %d", getpid(), static_cast<int>(fcntl(50, F_GETFD) >= 0),
                static_cast<int>(fcntl(51, F_GETFD) >= 0), sigismember(&blocked, SIGUSR1),
                static_cast<int>(signal(SIGUSR2, SIG_DFL) == SIG_IGN),
                static_cast<int>(signal(SIGHUP, SIG_DFL) == SIG_DFL),
                static_cast<int>(alarm(0) > 0));
    return 0;
}

/// A wrapper such as `time`, which runs the program as its child, and one such as `env`.
int wrap(bool in_a_child, char** words) {
    const pid_t child = in_a_child ? fork() : 0;
    if (child == 0) {
        execv(words[0], words);
        _exit(127);
    }
    int status = 0;
    while (waitpid(child, &status, 0) != child) {
    }
    std::printf("the program has given %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : -1);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

} // namespace

CASE(a_child_has_a_copy_of_the_memory) {
    static int global = 1;
    std::vector<int> heap = pattern(rank, 3'000'000);
    volatile double local = 2.5;
    const pid_t parent = getpid();
    const pid_t child = in_child([&] {
        const bool is_same = global == 1 && local == 2.5 && heap == pattern(rank, heap.size());
        global = heap[7] = 0;
        return is_same && getppid() == parent && getpid() != parent && gettid() == getpid() ? 42
                                                                                            : 1;
    });
    CHECK(WEXITSTATUS(status_of(child)) == 42 && global == 1 && heap == pattern(rank, heap.size()));
    CHECK(wait(nullptr) == -1 && errno == ECHILD);
    MPI_Barrier(world);
}

CASE(a_parent_learns_how_its_child_has_ended) {
    static std::atomic<int> told;
    struct sigaction action {};
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    action.sa_sigaction = [](int, siginfo_t* info, void*) { told = info->si_status; };
    sigaction(SIGCHLD, &action, nullptr);
    CHECK(status_of(in_child([] { return 3; })) == 3 << 8 && told == 3);
    auto without_handler = [](int number, auto work) {
        return WTERMSIG(status_of(in_child([&] {
                   signal(number, SIG_DFL);
                   return work();
               }))) == number;
    };
    static int* volatile nowhere = nullptr;
    CHECK(without_handler(SIGSEGV, [] { return *nowhere; }));
    CHECK(without_handler(SIGABRT, []() -> int { std::abort(); }));
    for (const int number : {SIGKILL, SIGTERM}) {
        const pid_t child = in_child([] {
            std::thread([] { pause(); }).detach();
            for (const volatile bool goes_on = true; goes_on;) {
            }
            return 0;
        });
        siginfo_t info{};
        CHECK(usleep(20'000) == 0 && waitpid(child, nullptr, WNOHANG) == 0 &&
              kill(child, number) == 0);
        CHECK(waitid(P_PID, child, &info, WEXITED | WNOWAIT) == 0 && info.si_code == CLD_KILLED);
        CHECK(WTERMSIG(status_of(child)) == number && kill(child, 0) == -1 && errno == ESRCH);
    }
}

CASE(a_pipe_carries_much_and_ends_with_its_last_writer) {
    const auto [from, to] = make_pipe();
    std::string text(300'001, 'x');
    std::iota(text.begin(), text.end(), 0);
    const pid_t child = in_child(
        [&, to = to] { return write(to, text.data(), text.size()) == std::ssize(text) ? 0 : 1; });
    close(to);
    CHECK(read_all(from) == text && status_of(child) == 0);

    const auto [unread, broken] = make_pipe();
    close(unread);
    CHECK(WTERMSIG(status_of(in_child([broken = broken] { return write(broken, "x", 1); }))) ==
          SIGPIPE);
    signal(SIGPIPE, SIG_IGN);
    CHECK(write(broken, "x", 1) == -1 && errno == EPIPE);
}

CASE(pipes_can_be_polled_and_need_not_block) {
    const auto [from, to] = make_pipe(O_NONBLOCK);
    std::array<char, 4096> page{};
    std::array<pollfd, 2> ends{{{from, POLLIN, 0}, {to, POLLOUT, 0}}};
    CHECK(read(from, page.data(), 1) == -1 && errno == EAGAIN && poll(ends.data(), 1, 10) == 0);
    int pages = 0;
    while (write(to, page.data(), page.size()) > 0) {
        pages++;
    }
    CHECK(errno == EAGAIN && pages == 16);
    CHECK(poll(ends.data(), 2, -1) == 1 && ends[0].revents == POLLIN);
    while (read(from, page.data(), page.size()) > 0) {
    }
    const pid_t child = in_child([] { return usleep(50'000); });
    close(to);
    CHECK(poll(ends.data(), 1, -1) == 1 && ends[0].revents == POLLHUP && status_of(child) == 0);
    for (int count = 0; count < 300; count++) { // More than the first pieces of shared memory hold.
        const auto [other_from, other_to] = make_pipe();
        CHECK(write(other_to, &count, sizeof count) == sizeof count);
        CHECK(read(other_from, &pages, sizeof pages) == sizeof pages && pages == count);
    }
}

CASE(a_child_shares_open_files_and_has_its_own_directory) {
    const std::string name = "shared" + std::to_string(rank);
    const int file = open(name.c_str(), O_CREAT | O_RDWR | O_TRUNC, 0600);
    const std::string before = get_current_dir_name();
    CHECK(status_of(in_child([&] {
              return write(file, "child ", 6) == 6 && close(file) == 0 && chdir("/tmp") == 0 &&
                             access(name.c_str(), F_OK) != 0
                         ? 0
                         : 1;
          })) == 0);
    CHECK(write(file, "parent", 6) == 6 && before == get_current_dir_name());
    CHECK(read_all(open(name.c_str(), O_RDONLY)) == "child parent");
}

CASE(posix_spawn_passes_words_and_reports_errors) {
    CHECK(spawn(self, {"name", "echo", "", "a b"}, {"A=1"}) == "name|echo||a b|A=1|");
    const std::string long_word(100'000, 'w');
    CHECK(spawn(self, {"", "echo"}, std::vector(9, long_word)).size() == 6 + 9 * 100'001);
    CHECK(spawn(self, {"", "echo"}, std::vector(90, long_word)) == "E2BIG");
    CHECK(spawn("./missing", {""}) == "ENOENT" && spawn(".", {""}) == "EACCES");
    CHECK(spawn(write_program("text", "words\n"), {""}) == "ENOEXEC");
    CHECK(spawn(write_program("damaged", "\177ELF and no more"), {""}) == "ENOEXEC");
    CHECK(spawn(write_program("plain", "#!/bin/sh\n", 0600), {""}) == "EACCES");
}

CASE(a_script_runs_under_its_interpreter) {
    const std::string inner = write_program("inner", "#! " + own_path() + "\techo  \nrest");
    const std::string outer = write_program("outer", "#!" + inner + " one word");
    const std::string start = own_path() + "|echo|" + inner + "|";
    CHECK(spawn(inner, {"name", "x"}) == start + "x|");
    CHECK(spawn(outer, {"name", "x"}) == start + "one word|" + outer + "|x|");
    CHECK(spawn(write_program("loop", "#!./loop" + std::to_string(rank)), {""}) == "ELOOP");
    CHECK(spawn(write_program("orphan", "#!./missing\n"), {""}) == "ENOENT");
}

CASE(an_exec_keeps_what_linux_keeps) {
    const auto [from, to] = make_pipe();
    const pid_t child = in_child([to = to] {
        dup2(to, 1);
        dup2(to, 50);
        dup3(to, 51, O_CLOEXEC);
        signal(SIGUSR2, SIG_IGN);
        signal(SIGHUP, [](int) {});
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, SIGUSR1);
        sigprocmask(SIG_BLOCK, &set, nullptr);
        alarm(100);
        std::thread([] { execl(self, "", "state", nullptr); }).join();
        return 1;
    });
    close(to);
    CHECK(read_all(from) == std::to_string(child) + " 1 0 1 1 1 1" && status_of(child) == 0);
}

CASE(threads_start_children_at_once) {
    std::vector<std::thread> threads;
    for (const std::string word : {"a", "b", "c"}) {
        threads.emplace_back([word] {
            for (int round = 0; round < 4; round++) {
                CHECK(spawn(self, {"", "echo", word}) == "|echo|" + word + "|");
                CHECK(status_of(in_child([] { return 5; })) == 5 << 8);
            }
        });
    }
    for (std::thread& thread : threads) {
        thread.join();
    }
}

CASE(more_children_come_and_go_than_can_live_at_once) {
    for (static int count = 0; count < 600 / size; count++) {
        const pid_t child = vfork(); // NOLINT(*-security.insecureAPI.vfork)
        if (child == 0) {
            _exit(0);
        }
        CHECK(status_of(child) == 0 && status_of(in_child([] { return 0; })) == 0);
    }
}

PART(forks_without_end) {
    for (int failures = 0; failures < 3;) {
        failures += fork() < 0 ? 1 : 0;
    }
    if (getppid() != 1 || gettid() != 1000 + rank) {
        pause();
    }
    MPI_Barrier(world);
}

PART(leaves_a_child) {
    in_child([] { return pause(); });
    CHECK(spawn(self, {"", "echo"}) == "|echo|");
    MPI_Abort(world, 7);
}

PART(starts_mpi_again) {
    spawn(self, {"", "a_child_has_a_copy_of_the_memory"});
}

int main(int argc, char** argv) {
    const std::string_view first = argc > 1 ? argv[1] : "";
    return first == "echo"                      ? echo(argv)
           : first == "state"                   ? tell_state()
           : first == "exec" || first == "fork" ? wrap(first == "fork", argv + 2)
                                                : run_case(argc, argv);
}
