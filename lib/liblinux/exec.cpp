// execve. The core server loads the program from the node's cache into a new address space, as it
// does a rank's first. The Task then moves there, and the old space leaves.
#include "libimage/script.h"
#include "liblinux/children.h"
#include "liblinux/clocks.h"
#include "liblinux/descriptors.h"
#include "liblinux/exit.h"
#include "liblinux/signal_queue.h"
#include "liblinux/timers.h"

#include <linux/fcntl.h>

namespace barempi::liblinux {
namespace {

using formats::FileRequest;
using formats::ProcessRequest;
using Strings = const char* const*;

constexpr size_t most_interpreters = image::ScriptLine::most_nested;
using FileStart = std::array<char, image::ScriptLine::longest + 1>;

/// Finds the program that a path means, through the `#!` lines of scripts.
class Program {
  public:
    int64_t find(const char* path) {
        for (FileStart& start : starts_) {
            if (const int64_t result = open(path, start); result < 0) {
                return result;
            }
            const auto script = image::ScriptLine::parse(start.data());
            if (!script || script->interpreter.empty()) {
                return std::string_view(start.data()).starts_with(ELFMAG) ? 0 : -ENOEXEC;
            }
            const char* interpreter = ended(start, script->interpreter);
            const char* argument = ended(start, script->argument);
            first_ += first_ < words_.size() ? 1 : 0; // The path replaces the script's argv[0].
            for (const char* word : {path, argument, interpreter}) {
                if (*word != '\0') {
                    words_[--first_] = word;
                }
            }
            path = interpreter;
        }
        return -ELOOP;
    }

    OpenFile& file() const { return *file_; }
    /// The words that take the place of argv[0], if there was a script.
    std::span<const char* const> words() const { return std::span(words_).subspan(first_); }

  private:
    int64_t open(const char* path, FileStart& start) {
        constexpr int executable = 1; // X_OK
        const int64_t allowed = *answer(
            {__NR_faccessat, {static_cast<uint64_t>(AT_FDCWD), address_of(path), executable}});
        if (allowed < 0) {
            return allowed;
        }
        auto opened = open_path(AT_FDCWD, path, O_RDONLY);
        if (!opened) {
            return opened.error();
        }
        file_ = std::move(*opened);
        const int64_t size =
            file_->is_file() ? read_from(*file_, mutable_bytes_of(start).first(start.size() - 1), 0)
                             : -EACCES;
        return size == -EISDIR ? -EACCES : size;
    }

    /// Makes a part of the file's start a C string, in its place.
    static const char* ended(FileStart& start, std::string_view part) {
        start[part.data() + part.size() - start.data()] = '\0';
        return part.data();
    }

    FileRef file_;
    std::array<FileStart, most_interpreters + 1> starts_{};
    std::array<const char*, 2 * (most_interpreters + 1) + 1> words_{};
    size_t first_ = words_.size();
};

/// Sends the proxy the strings of a new process, a buffer at a time.
class StringSender {
  public:
    explicit StringSender(uint32_t space) : space_(space) {}

    void add(std::string_view text) {
        for (Bytes rest = text_bytes(text); !rest.empty();) {
            const Bytes piece = rest.first(std::min(rest.size(), buffer_.size() - size_));
            put(std::span(buffer_).subspan(size_), piece);
            rest = rest.subspan(piece.size());
            size_ += piece.size();
            if (size_ == buffer_.size()) {
                flush();
            }
        }
    }

    void add_word(std::string_view word) {
        add(word);
        constexpr char terminator = '\0';
        add({&terminator, 1});
        count_++;
    }

    void add_words(Strings words) {
        for (; words && *words; words++) {
            add_word(*words);
        }
    }

    uint32_t count() const { return count_; }

    void flush() {
        proxy::ask_processes({ProcessRequest::Kind::strings, process.space, space_},
                             Bytes(buffer_).first(std::exchange(size_, 0)));
    }

  private:
    uint32_t space_;
    std::array<std::byte, 4 * kib> buffer_;
    size_t size_ = 0;
    uint32_t count_ = 0;
};

/// Returns how many of the strings are arguments. They have the words of `--slave`, as a rank's do.
uint32_t send_strings(uint32_t space, const Program& program, Strings arguments,
                      Strings variables) {
    StringSender sender(space);
    const bool has_name = arguments && *arguments;
    const auto words = program.words();
    sender.add_word(!words.empty() ? words[0] : has_name ? arguments[0] : "");
    sender.add_word("--slave");
    sender.add_word(Text(Hex{address_of(process.block)}).view());
    sender.add_word(Text(process.rank_and_count >> 32).view());
    sender.add_word(Text(process.rank_and_count & UINT32_MAX).view());
    for (const char* word : words.subspan(words.empty() ? 0 : 1)) {
        sender.add_word(word);
    }
    sender.add_words(has_name ? arguments + 1 : nullptr);
    const uint32_t count = sender.count();
    sender.add_words(variables);
    sender.flush();
    return count;
}

/// A read makes the node fetch the file. Another rank may have it evicted before the load.
int64_t load_program(uint32_t space, const Program& program, Strings arguments, Strings variables) {
    const auto cached = program.file().as_cached();
    int64_t result = -EAGAIN;
    for (int tries = 0; cached && tries < 3 && result == -EAGAIN; tries++) {
        proxy::ask_files({FileRequest::Kind::read, cached->number});
        result = make_space({.kind = ProcessRequest::Kind::load,
                             .child = space,
                             .file = cached->number,
                             .argument_count = send_strings(space, program, arguments, variables),
                             .replaces = own_task().lender ? 0U : 1U});
    }
    return result == -EAGAIN ? -ENOMEM : result;
}

/// Does to the process what an exec does, once nothing can fail.
void move_task(uint32_t space, const OpenFile& file) {
    Thread& self = current_thread();
    Task& task = *self.task;
    if (!task.lender) {
        end_other_threads();
    }
    task.program[0] = '\0';
    proxy::ask_files({FileRequest::Kind::name, file.number, {std::ssize(task.program)}}, {},
                     mutable_bytes_of(task.program));
    close_files_for_exec();
    const Nanoseconds time = process_time();
    const LockGuard guard(family->lock);
    for (SignalAction& action : task.actions) {
        action = {action.has_handler() ? SignalAction::by_default : action.handler, 0, 0, 0};
    }
    task.pending.find([&](PendingSignal& each) {
        each.thread = each.thread == self.id ? task.id : each.thread;
        return false;
    });
    timers::prepare_exec(task);
    task.main_blocked = self.blocked;
    task.earlier_time = time;
    task.space = space;
    signals::publish_caught();
}

/// Returns the new space, or a negated errno.
int64_t prepare(const Call& call) {
    Program program;
    const uint32_t space = ++family->spaces_made;
    int64_t result = program.find(call.pointer<const char>(0));
    if (result == 0) {
        result = load_program(space, program, call.pointer<const char* const>(1),
                              call.pointer<const char* const>(2));
    }
    if (result == 0) {
        move_task(space, program.file());
    }
    return result < 0 ? result : space;
}

} // namespace

Answer exec_call(const Call& call) {
    if (call.number != __NR_execve || !process.block || process.is_classic()) {
        return std::nullopt;
    }
    const int64_t space = prepare(call);
    if (space < 0) {
        return space;
    }
    // The task is the new space's from its start on, so this thread lets go of it first.
    Thread& self = current_thread();
    Lender* lender = self.task->lender ? &end_loan(self) : nullptr;
    start_space(space);
    lender ? resume_lender(*lender) : leave_space();
    __builtin_unreachable();
}

} // namespace barempi::liblinux
