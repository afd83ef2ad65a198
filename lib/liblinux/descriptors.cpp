// The table of descriptors, and the calls that only change it or ask about one.
#include "liblinux/descriptors.h"

#include "liblinux/pipe.h"
#include "liblinux/signal_queue.h"

#include <asm/ioctls.h>
#include <linux/close_range.h>
#include <linux/fcntl.h>

namespace barempi::liblinux {
namespace {

using Kind = OpenFile::Kind;
using Operation = formats::FileRequest::Kind;

/// Replaces whatever has that number, and returns the result of closing that.
int64_t set_descriptor(Task& task, int number, OpenFile* file, bool close_on_exec = false) {
    {
        const LockGuard guard(task.files_lock);
        task.lowest_free = file ? task.lowest_free : std::min(task.lowest_free, number);
        task.close_on_exec[number] = close_on_exec;
        std::swap(task.descriptors[number], file);
    }
    return file ? file->release() : 0;
}

int64_t set_close_on_exec(int number, bool value) {
    const LockGuard guard(own_task().files_lock);
    own_task().close_on_exec[number] = value;
    return 0;
}

/// mpirun never waits for a lock, so a call that should wait tries again.
int64_t lock(const OpenFile& file, formats::FileLock wanted, bool waits) {
    for (;;) {
        const int64_t result =
            file.is_host() ? proxy::ask_files({Operation::lock, file.number}, {bytes_of(wanted)})
                           : 0;
        if (result != -EAGAIN || !waits) {
            return result;
        }
        if (signals::interrupt()) {
            return restartable;
        }
        sys::kernel::wait_any({}, sys::kernel::now() + 2 * millisecond);
    }
}

int64_t test_lock(const OpenFile& file, flock& asked) {
    if (!file.is_host()) {
        asked.l_type = F_UNLCK;
        return 0;
    }
    formats::FileLock found{asked.l_type, asked.l_whence, asked.l_start, asked.l_len};
    const int64_t result = proxy::ask_files({Operation::test_lock, file.number}, {bytes_of(found)},
                                            mutable_bytes_of(found));
    asked = {static_cast<short>(found.type), static_cast<short>(found.whence), found.start,
             found.size, -1};
    return result;
}

int64_t control(int number, FileRef& file, const Call& call) {
    constexpr int changeable = O_APPEND | O_NONBLOCK;
    const int command = call.integer(1);
    switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        return call.integer(2) < 0
                   ? -EINVAL
                   : add_descriptor(std::move(file), command == F_DUPFD_CLOEXEC, call.integer(2));
    case F_GETFD:
        return own_task().close_on_exec[number] ? FD_CLOEXEC : 0;
    case F_SETFD:
        return set_close_on_exec(number, (call.integer(2) & FD_CLOEXEC) != 0);
    case F_GETFL:
        return file->flags;
    case F_SETFL:
        file->flags = (file->flags & ~changeable) | (call.integer(2) & changeable);
        return file->is_host()
                   ? proxy::ask_files(
                         {Operation::set_flags, file->number, {portable_flags(file->flags)}})
                   : 0;
    case F_GETLK:
    case F_OFD_GETLK:
        return test_lock(*file, *call.pointer<flock>(2));
    case F_SETLK:
    case F_SETLKW:
    case F_OFD_SETLK:
    case F_OFD_SETLKW: {
        const flock& wanted = *call.pointer<flock>(2);
        return lock(*file, {wanted.l_type, wanted.l_whence, wanted.l_start, wanted.l_len},
                    command == F_SETLKW || command == F_OFD_SETLKW);
    }
    case F_GETPIPE_SZ:
    case F_SETPIPE_SZ:
        return !file->pipe ? -EBADF
               : command == F_SETPIPE_SZ && call.integer(2) > int{Pipe::capacity}
                   ? -EPERM
                   : int{Pipe::capacity};
    default:
        return -EINVAL;
    }
}

int64_t control_device(int number, OpenFile& file, const Call& call) {
    const int request = call.integer(1);
    if (request == FIOCLEX || request == FIONCLEX) {
        return set_close_on_exec(number, request == FIOCLEX);
    }
    if (request == FIONBIO) {
        file.flags = (file.flags & ~O_NONBLOCK) | (*call.pointer<int>(2) != 0 ? O_NONBLOCK : 0);
        return 0;
    }
    if (request == FIONREAD && file.pipe) {
        *call.pointer<int>(2) = static_cast<int>(file.pipe->size());
        return 0;
    }
    if (request != formats::ScatteredWrite::request || !file.is_host()) {
        return -ENOTTY;
    }
    const auto& [pieces, data] = *call.pointer<formats::ScatteredWrite>(2);
    return proxy::ask_files({Operation::scatter, file.number, {std::ssize(pieces)}},
                            {std::as_bytes(pieces), data});
}

int64_t duplicate_to(FileRef& file, int from, int to, int flags) {
    if (to < 0 || to >= most_descriptors || to == from) {
        return to == from ? -EINVAL : -EBADF;
    }
    set_descriptor(own_task(), to, file.take(), (flags & O_CLOEXEC) != 0);
    return to;
}

int64_t close_range(uint32_t first, uint32_t last, uint32_t flags) {
    if (first > last || (flags & ~CLOSE_RANGE_CLOEXEC) != 0) {
        return -EINVAL;
    }
    for (uint32_t each = first; each <= last && each < most_descriptors; each++) {
        const auto number = static_cast<int>(each);
        flags != 0 ? set_close_on_exec(number, true) : set_descriptor(own_task(), number, nullptr);
    }
    return 0;
}

int64_t lock_whole(const OpenFile& file, int operation) {
    const int type = (operation & LOCK_UN) != 0   ? F_UNLCK
                     : (operation & LOCK_EX) != 0 ? F_WRLCK
                                                  : F_RDLCK;
    return lock(file, {type, 0, 0, 0}, (operation & LOCK_NB) == 0);
}

int64_t make_pipe(int* numbers, int flags) {
    if ((flags & ~(O_CLOEXEC | O_NONBLOCK)) != 0) {
        return -EINVAL;
    }
    FileRef reading = make_open_file(Kind::pipe, flags | O_RDONLY);
    FileRef writing = make_open_file(Kind::pipe, flags | O_WRONLY);
    Pipe* pipe = reading && writing ? Pipe::make() : nullptr;
    if (!pipe) {
        return -ENFILE;
    }
    reading->pipe = writing->pipe = pipe;
    const int64_t first = add_descriptor(std::move(reading), (flags & O_CLOEXEC) != 0);
    const int64_t last =
        first < 0 ? first : add_descriptor(std::move(writing), (flags & O_CLOEXEC) != 0);
    if (last >= 0) {
        numbers[0] = static_cast<int>(first);
        numbers[1] = static_cast<int>(last);
    } else if (first >= 0) {
        set_descriptor(own_task(), static_cast<int>(first), nullptr);
    }
    return std::min<int64_t>(last, 0);
}

} // namespace

FileRef file_at(int number) {
    Task& task = own_task();
    const LockGuard guard(task.files_lock);
    OpenFile* file = number >= 0 && number < most_descriptors ? task.descriptors[number] : nullptr;
    return FileRef(file ? file->share() : nullptr);
}

int64_t add_descriptor(FileRef file, bool close_on_exec, int lowest) {
    Task& task = own_task();
    const LockGuard guard(task.files_lock);
    while (task.lowest_free < most_descriptors && task.descriptors[task.lowest_free]) {
        task.lowest_free++;
    }
    for (int number = std::max(lowest, task.lowest_free); number < most_descriptors; number++) {
        if (!task.descriptors[number]) {
            task.descriptors[number] = file.take();
            task.close_on_exec[number] = close_on_exec;
            return number;
        }
    }
    return -EMFILE;
}

void open_standard_streams(Task& task) {
    task.descriptors[0] = make_open_file(Kind::input, O_RDONLY).take();
    task.descriptors[1] = make_open_file(Kind::output, O_WRONLY).take();
    task.descriptors[2] = make_open_file(Kind::error, O_WRONLY).take();
}

void share_files_with(Task& child) {
    Task& task = own_task();
    const LockGuard guard(task.files_lock);
    auto share = [](OpenFile* file) { return file ? file->share() : nullptr; };
    std::ranges::transform(task.descriptors, child.descriptors.begin(), share);
    child.close_on_exec = task.close_on_exec;
    child.directory = share(task.directory);
    child.creation_mask = task.creation_mask.load();
}

void close_all_files(Task& task) {
    for (OpenFile*& file : task.descriptors) {
        FileRef{std::exchange(file, nullptr)};
    }
    FileRef{std::exchange(task.directory, nullptr)};
}

void close_files_for_exec() {
    Task& task = own_task();
    for (int number = 0; number < most_descriptors; number++) {
        if (task.close_on_exec[number]) {
            set_descriptor(task, number, nullptr);
        }
    }
}

Answer descriptor_call(const Call& call) {
    const int number = call.integer(0);
    auto if_open = [&](auto work) -> int64_t {
        FileRef file = file_at(number);
        return file ? work(file) : -EBADF;
    };
    switch (call.number) {
    case __NR_close: {
        const bool is_open = bool(file_at(number));
        return is_open ? set_descriptor(own_task(), number, nullptr) : -EBADF;
    }
    case __NR_close_range:
        return close_range(number, call.integer(1), call.integer(2));
    case __NR_dup:
        return if_open([&](auto& file) { return add_descriptor(std::move(file), false); });
    case __NR_dup3:
        return if_open([&](auto& file) {
            return duplicate_to(file, number, call.integer(1), call.integer(2));
        });
    case __NR_pipe2:
        return make_pipe(call.pointer<int>(0), call.integer(1));
    case __NR_fcntl:
        return if_open([&](auto& file) { return control(number, file, call); });
    case __NR_flock:
        return if_open([&](auto& file) { return lock_whole(*file, call.integer(1)); });
    case __NR_fstat:
        return if_open([&](auto& file) { return file->describe(call.pointer<void>(1)); });
    case __NR_ioctl:
        return if_open([&](auto& file) { return control_device(number, *file, call); });
    case __NR_fadvise64:
        return if_open([](auto&) { return 0; });
    case __NR_getsockname:
    case __NR_getpeername:
    case __NR_getsockopt:
        return if_open([](auto&) { return -ENOTSOCK; });
    default:
        return std::nullopt;
    }
}

} // namespace barempi::liblinux
