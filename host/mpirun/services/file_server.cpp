#include "host/mpirun/services/file_server.h"

#include "host/mpirun/launch/libraries.h"

#include <dirent.h>
#include <fcntl.h>
#include <filesystem>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

namespace barempi::host {
namespace {

using formats::FileRequest;
using Kind = FileRequest::Kind;
using Use = Shares::Use;

template <typename Number> int64_t checked(Number result) {
    if (result < 0) {
        throw FileError{-errno};
    }
    return result;
}

int host_flags(int64_t portable) {
    int flags = static_cast<int>(portable & FileRequest::access_mode);
    for (auto [common, own] : {std::pair{FileRequest::create, O_CREAT},
                               {FileRequest::exclusive, O_EXCL},
                               {FileRequest::truncate, O_TRUNC},
                               {FileRequest::append, O_APPEND},
                               {FileRequest::directory, O_DIRECTORY},
                               {FileRequest::synchronous, O_DSYNC},
                               {FileRequest::nameless, O_TMPFILE}}) {
        flags |= (portable & common) != 0 ? own : 0;
    }
    return flags;
}

/// Strips the set-user-id and set-group-id bits, which a rank may not set.
mode_t safe_mode(int64_t mode) {
    return mode & 01777;
}

} // namespace

/// One request in progress. Its functions throw FileError.
class FileServer::Call {
  public:
    Call(FileServer& server, Process& process, const FileRequest& request, Bytes rest, Reply& reply)
        : shares_(server.shares_), cached_(server.cached_), leases_(server.leases),
          process_(process), request_(request), numbers_(request.numbers), rest_(rest),
          reply_(reply) {}

    int64_t run() {
        update_leases();
        return request_.kind <= Kind::list ? on_file() : on_path();
    }
    bool is_lasting() const { return lookup_.is_lasting; }

  private:
    void update_leases() {
        const auto found = process_.files.find(request_.file);
        const Kind kind = request_.kind;
        if (found == process_.files.end() || !found->second.lease || kind == Kind::describe) {
            return;
        }
        found->second.lease->give_up();
        if (kind == Kind::write || kind == Kind::scatter || kind == Kind::allocate ||
            kind == Kind::truncate) {
            found->second.lease->revoke_all();
        }
    }

    int64_t on_file() {
        if (request_.kind == Kind::open) {
            return open();
        }
        if (is_cached(request_.file)) {
            auto read = [&](MutableBytes room) {
                return cached_.read(request_.file, room, numbers_[1]);
            };
            return request_.kind == Kind::read   ? fill(numbers_[0], read)
                   : request_.kind == Kind::sync ? 0
                                                 : -EBADF;
        }
        const int descriptor = file(request_.file).descriptor.get();
        switch (request_.kind) {
        case Kind::close: {
            auto closed = process_.files.extract(request_.file);
            return checked(::close(closed.mapped().descriptor.release()));
        }
        case Kind::read:
        case Kind::write:
            return transfer(descriptor);
        case Kind::read_ahead:
            return read_ahead(descriptor);
        case Kind::scatter:
            return scatter(descriptor);
        case Kind::seek:
            return checked(lseek(descriptor, numbers_[0], static_cast<int>(numbers_[1])));
        case Kind::set_flags:
            return checked(fcntl(descriptor, F_SETFL, host_flags(numbers_[0]) & O_APPEND));
        case Kind::sync:
            return checked(fsync(descriptor));
        case Kind::allocate:
            return checked(
                fallocate(descriptor, static_cast<int>(numbers_[0]), numbers_[1], numbers_[2]));
        case Kind::identify:
            return announce(cached_.add(descriptor, file(request_.file).place)).value_or(-EFBIG);
        case Kind::map:
            return -EINVAL;
        case Kind::list:
            return fill(numbers_[0], [&](MutableBytes room) {
                return getdents64(descriptor, room.data(), room.size());
            });
        default:
            return lock(descriptor);
        }
    }

    int64_t on_path() {
        switch (request_.kind) {
        case Kind::describe:
            return describe();
        case Kind::describe_disk:
            return describe_disk();
        case Kind::check_access:
            return checked(
                access(subject((numbers_[0] & W_OK) != 0 ? Use::change : Use::look).c_str(),
                       static_cast<int>(numbers_[0])));
        case Kind::truncate:
            return names_file()
                       ? checked(ftruncate(file(request_.file).descriptor.get(), numbers_[0]))
                       : truncate_by_name();
        case Kind::set_mode:
            return checked(chmod(subject(Use::change).c_str(), safe_mode(numbers_[0])));
        case Kind::set_times:
            return set_times();
        case Kind::read_link:
            return fill(numbers_[0], [&, link = place(Use::look, false).real](MutableBytes room) {
                return readlink(link.c_str(), reinterpret_cast<char*>(room.data()), room.size());
            });
        case Kind::change_directory:
            return change_directory();
        case Kind::name: {
            const std::string& path = start(request_.file);
            append(text_bytes({path.c_str(), path.size() + 1}));
            return std::ssize(path) < numbers_[0] ? std::ssize(path) + 1 : -ERANGE;
        }
        default:
            return on_entry();
        }
    }

    int64_t on_entry() {
        if (request_.kind == Kind::make_directory && exists()) {
            return -EEXIST;
        }
        const std::string first = place(Use::entry, false).real;
        auto second = [&] {
            return place(Use::entry, false, static_cast<int32_t>(numbers_[0])).real;
        };
        switch (request_.kind) {
        case Kind::make_directory:
            return checked(mkdir(first.c_str(), safe_mode(numbers_[0])));
        case Kind::remove:
            return checked(numbers_[0] != 0 ? rmdir(first.c_str()) : unlink(first.c_str()));
        case Kind::rename:
            return checked(renameat2(AT_FDCWD, first.c_str(), AT_FDCWD, second().c_str(),
                                     numbers_[1] & (RENAME_NOREPLACE | RENAME_EXCHANGE)));
        case Kind::link:
            return checked(link(first.c_str(), second().c_str()));
        case Kind::symbolic_link:
            return checked(symlink(std::string(next_text()).c_str(), first.c_str()));
        default:
            return -ENOSYS;
        }
    }

    /// Only files and folders can be opened. A pipe or a device could block the one thread that
    /// serves all ranks.
    int64_t open() {
        const int flags = host_flags(numbers_[0]);
        const bool changes = (flags & (O_ACCMODE | O_CREAT | O_TRUNC)) != O_RDONLY;
        const bool follows = request_.follows_link != 0 && (flags & O_EXCL) == 0;
        Shares::Place where{};
        try {
            where = changes ? place(Use::change, follows) : place_to_read(follows);
        } catch (const Problem& problem) {
            reply_.complaint = problem.what();
            return -ENOENT;
        }
        if (std::error_code ignored;
            std::filesystem::is_other(std::filesystem::symlink_status(where.real, ignored))) {
            return -ENXIO;
        }
        posix::Descriptor opened(static_cast<int>(checked(
            ::open(where.real.c_str(), flags | O_NOFOLLOW | O_CLOEXEC, safe_mode(numbers_[1])))));
        if (const auto cached =
                announce(where.is_software ? cached_.add(opened.get(), where) : nullptr)) {
            return *cached;
        }
        lookup_.is_lasting = false;
        const int number = opened.get();
        struct stat facts {};
        checked(fstat(number, &facts));
        auto lease =
            S_ISREG(facts.st_mode) ? std::make_unique<Leases::Holder>(leases_, facts) : nullptr;
        if (lease && (flags & O_TRUNC) != 0) {
            lease->revoke_all();
        }
        process_.files[number] = {std::move(opened), where, std::move(lease)};
        return number;
    }

    int64_t transfer(int descriptor) {
        const auto [size, offset, is_sequel] = numbers_;
        if (is_sequel != 0 && !follows_whole_) {
            return 0;
        }
        const bool writes = request_.kind == Kind::write;
        const int64_t moved =
            writes ? checked(offset < 0 ? write(descriptor, rest_.data(), rest_.size())
                                        : pwrite(descriptor, rest_.data(), rest_.size(), offset))
                   : read_at(descriptor, offset, size);
        process_.has_moved_all = moved == (writes ? std::ssize(rest_) : size);
        return moved;
    }

    int64_t read_at(int descriptor, int64_t offset, int64_t size) {
        return fill(size, [&](MutableBytes room) {
            return offset < 0 ? read(descriptor, room.data(), room.size())
                              : pread(descriptor, room.data(), room.size(), offset);
        });
    }

    int64_t read_ahead(int descriptor) {
        const int64_t size = read_at(descriptor, -1, numbers_[0]);
        const auto& lease = file(request_.file).lease;
        if (size == numbers_[0] && lease && numbers_[1] > 0 && lease->renew()) {
            // An error here is not this read's.
            fill(numbers_[1], [&](MutableBytes room) {
                const off_t position = lseek(descriptor, 0, SEEK_CUR);
                return std::max<ssize_t>(pread(descriptor, room.data(), room.size(), position), 0);
            });
        }
        return size;
    }

    int64_t truncate_by_name() {
        const std::string path = subject(Use::change);
        if (struct stat facts{}; stat(path.c_str(), &facts) == 0) {
            Leases::Holder(leases_, facts).revoke_all();
        }
        return checked(truncate(path.c_str(), numbers_[0]));
    }

    /// Wherever a rank looks for an MPI library, it finds ours. That holds for the name that it
    /// gives, and for the versioned file to which a link such as libmpi.so leads. It throws a
    /// Problem if we have none to give.
    Shares::Place place_to_read(bool follows) {
        const std::string asked(field_text(as_text(rest_)));
        const formats::MpiLibrary* mpi = formats::MpiLibrary::at(asked);
        if (!mpi) {
            Shares::Place found = place(Use::read, follows);
            const size_t version = found.seen.rfind(".so.");
            mpi = version == std::string::npos ? nullptr
                                               : formats::MpiLibrary::at(found.seen.substr(
                                                     0, found.seen.find('.', version + 4)));
            if (!mpi) {
                refuse_unknown_mpi(found.real);
                return found;
            }
        }
        lookup_.is_lasting = false; // The answer depends on what the process has loaded.
        const std::string ours = std::filesystem::canonical(substitute_for(*mpi, *process_.board));
        const formats::MpiLibrary*& first = process_.first_mpi;
        first = first ? first : mpi;
        if (first->abi() != mpi->abi()) {
            throw Problem(status::failed,
                          "both {} ({}) and {} ({}); rebuild its parts with the same MPI",
                          first->abi(), first->soname, mpi->abi(), mpi->soname);
        }
        return {ours, ours, true};
    }

    /// Puts a cached file into the reply, and returns its number.
    std::optional<int64_t> announce(const CachedFiles::File* file) {
        if (!file) {
            return std::nullopt;
        }
        append(bytes_of(formats::CachedFacts{file->facts, file->announced.size}));
        reply_.files = {file->announced};
        return file->announced.number;
    }

    int64_t scatter(int descriptor) {
        const auto count = static_cast<uint64_t>(numbers_[0]);
        if (count > rest_.size() / sizeof(formats::FilePiece)) {
            return -EINVAL;
        }
        Bytes data = rest_.subspan(count * sizeof(formats::FilePiece));
        for (uint64_t index = 0; index < count; index++) {
            auto [offset, size] = *take<formats::FilePiece>(rest_);
            if (static_cast<uint64_t>(size) > data.size()) {
                return -EINVAL;
            }
            for (int64_t done = 0; size > 0; size -= done, offset += done) {
                done = checked(pwrite(descriptor, data.data(), size, offset));
                data = data.subspan(done);
            }
        }
        return 0;
    }

    int64_t lock(int descriptor) {
        const auto wanted = load<formats::FileLock>(rest_).value_or(formats::FileLock{});
        flock lock{static_cast<short>(wanted.type), static_cast<short>(wanted.whence), wanted.start,
                   wanted.size, 0};
        checked(fcntl(descriptor, request_.kind == Kind::lock ? F_OFD_SETLK : F_OFD_GETLK, &lock));
        append(bytes_of(formats::FileLock{lock.l_type, lock.l_whence, lock.l_start, lock.l_len}));
        return 0;
    }

    int64_t describe() {
        struct stat facts {};
        checked(names_file() && !is_cached(request_.file)
                    ? fstat(file(request_.file).descriptor.get(), &facts)
                    : lstat(subject(Use::look).c_str(), &facts));
        append(bytes_of(facts_of(facts)));
        return 0;
    }

    int64_t describe_disk() {
        struct statvfs disk {};
        checked(statvfs(subject(Use::look).c_str(), &disk));
        append(bytes_of(formats::DiskFacts{disk.f_frsize, disk.f_blocks, disk.f_bfree,
                                           disk.f_bavail, disk.f_files, disk.f_ffree}));
        return 0;
    }

    int64_t set_times() {
        const int flags = names_file() ? 0 : AT_SYMLINK_NOFOLLOW;
        const std::string path = subject(Use::change);
        const auto times = load<std::array<timespec, 2>>(rest_);
        return times ? checked(utimensat(AT_FDCWD, path.c_str(), times->data(), flags)) : -EINVAL;
    }

    int64_t change_directory() {
        const Shares::Place where =
            shares_.resolve(start(request_.file), names_file() ? "." : std::string(next_text()),
                            Use::look, true, lookup_);
        checked(access((where.real + "/").c_str(), X_OK));
        const auto number =
            static_cast<int>(checked(::open(where.real.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)));
        process_.files[number] = {posix::Descriptor(number), where};
        lookup_.is_lasting = false;
        return number;
    }

    /// Whether the request's path exists. `mkdir` must answer EEXIST even for a folder that the
    /// rank would not be allowed to make.
    bool exists() {
        const std::string_view path = field_text(as_text(rest_));
        try {
            return access(shares_.resolve(start(request_.file), path, Use::look, true, lookup_)
                              .real.c_str(),
                          F_OK) == 0;
        } catch (const FileError&) {
            return false;
        }
    }

    File& file(int32_t number) const {
        const auto found = process_.files.find(number);
        if (found == process_.files.end()) {
            throw FileError{-EBADF};
        }
        return found->second;
    }

    const std::string& start(int32_t directory) const {
        return directory == FileRequest::working_directory ? process_.directory
               : is_cached(directory)                      ? cached_.at(directory).seen
                                                           : file(directory).place.seen;
    }

    static bool is_cached(int32_t number) { return number >= FileRequest::first_cached_file; }

    bool names_file() const {
        return request_.empty_is_file != 0 && request_.file != FileRequest::working_directory;
    }

    std::string_view next_text() {
        const std::string_view text = field_text(as_text(rest_));
        rest_ = rest_.subspan(std::min(text.size() + 1, rest_.size()));
        return text;
    }

    Shares::Place place(Use use, bool follows, std::optional<int32_t> directory = std::nullopt) {
        const std::string_view path = next_text();
        return shares_.resolve(start(directory.value_or(request_.file)),
                               path.empty() && request_.empty_is_file != 0 ? "." : path, use,
                               follows, lookup_);
    }

    /// Returns a path to the file that the request is about, even if that is open and has been
    /// unlinked. A symbolic link at the end is followed, except by the calls that have a no-follow
    /// form.
    std::string subject(Use use) {
        const bool may_stay = request_.kind == Kind::describe || request_.kind == Kind::set_times;
        if (!names_file()) {
            return place(use, !may_stay || request_.follows_link != 0).real;
        }
        next_text();
        const Shares::Place where = shares_.resolve("/", start(request_.file), use, false, lookup_);
        return is_cached(request_.file)
                   ? where.real
                   : "/proc/self/fd/" + std::to_string(file(request_.file).descriptor.get());
    }

    void append(Bytes bytes) { reply_.data.insert(reply_.data.end(), bytes.begin(), bytes.end()); }

    template <typename Read> int64_t fill(int64_t most, Read read) {
        const size_t before = reply_.data.size();
        reply_.data.resize(before + std::min<size_t>(most, FileRequest::largest_transfer));
        const int64_t size = checked(read(std::span(reply_.data).subspan(before)));
        reply_.data.resize(before + size);
        return size;
    }

    Shares& shares_;
    CachedFiles& cached_;
    Leases& leases_;
    Process& process_;
    const FileRequest& request_;
    const std::array<int64_t, 3>& numbers_;
    Bytes rest_;
    Reply& reply_;
    Shares::Lookup lookup_{process_.board};
    bool follows_whole_ = std::exchange(process_.has_moved_all, false);
};

FileServer::Reply FileServer::serve(uint32_t process, const std::string& directory,
                                    const Board* board, Bytes request) {
    int64_t result = -EINVAL;
    Reply reply{std::vector<std::byte>(sizeof result)};
    if (const auto header = take<FileRequest>(request)) {
        Process& own = processes_.try_emplace(process, Process{directory, board}).first->second;
        Call call(*this, own, *header, request, reply);
        try {
            result = call.run();
        } catch (const FileError& error) {
            result = error.number;
        }
        reply.is_lasting = call.is_lasting();
    }
    reply.data.resize(result < 0 ? sizeof result : reply.data.size());
    put(reply.data, bytes_of(result));
    return reply;
}

SharedBytes FileServer::frame_of(int32_t number) {
    try {
        return cached_.frame_of(number);
    } catch (const FileError&) {
        return nullptr;
    }
}

} // namespace barempi::host
