// Linux's "open file description": what duplicates of a descriptor share, also between processes.
// A file on the host has its position there, and any other has it here.
#pragma once

#include "libformats/files.h"
#include "liblinux/family.h"

namespace barempi::liblinux {

struct Pipe;

struct CachedFile {
    int32_t number = -1;
    uint32_t size = 0;
};

/// The bits of st_mode that give the type of a file.
namespace file_mode {
constexpr unsigned type = 0170000, folder = 0040000, regular = 0100000, link = 0120000;
} // namespace file_mode

struct OpenFile {
    enum class Kind : uint8_t {
        input,
        output,
        error,
        null,
        zero,
        random,
        host,
        cached,    ///< The proxy reads it.
        generated, ///< Its content is `text`.
        pipe,
    };

    Kind kind;
    int flags = 0;       ///< As F_GETFL gives them.
    int32_t number = -1; ///< The number by which mpirun knows the file.
    std::atomic<uint32_t> references = 1;
    Pipe* pipe = nullptr;
    /// The cached file with the same content. For a host file, `as_cached` finds it.
    CachedFile twin{};

    // These are for cached and generated files, which cannot be written.
    formats::FileFacts facts{};
    MutableBytes text{}; ///< In the shared heap.
    uint64_t size = 0;
    uint64_t position = 0;
    Mutex position_lock{};

    bool is_host() const { return kind == Kind::host; }
    /// Whether mpirun knows it by its `number`.
    bool is_file() const { return kind == Kind::host || kind == Kind::cached; }
    bool has_position() const { return kind == Kind::cached || kind == Kind::generated; }
    bool is_stream() const { return kind <= Kind::error || kind == Kind::pipe; }
    bool is_readable() const;
    bool is_writable() const;
    bool blocks() const;

    std::optional<CachedFile> as_cached();

    // These three need `has_position`.
    /// Reads at `offset`, or at the file's position if that is -1.
    int64_t read(MutableBytes out, int64_t offset);
    /// Reads the next whole entries of a folder.
    int64_t list(MutableBytes out);
    int64_t seek(int64_t offset, int whence);

    /// Fills a `struct stat` of this machine.
    int64_t describe(void* out) const;

    OpenFile* share() {
        references++;
        return this;
    }

    /// Gives up one reference. With the last it closes the file, and returns the result of that.
    int64_t release();

  private:
    bool is_folder() const { return (facts.mode & file_mode::type) == file_mode::folder; }
    int64_t read_at(MutableBytes out, uint64_t offset) const;
};

/// Holds one reference, or nothing.
class FileRef {
  public:
    FileRef() = default;
    explicit FileRef(OpenFile* file) : file_(file) {}
    FileRef(FileRef&& other) noexcept : file_(other.take()) {}
    FileRef& operator=(FileRef&& other) noexcept {
        std::swap(file_, other.file_);
        return *this;
    }
    ~FileRef() {
        if (file_) {
            file_->release();
        }
    }

    explicit operator bool() const { return file_ != nullptr; }
    OpenFile* operator->() const { return file_; }
    OpenFile& operator*() const { return *file_; }
    OpenFile* take() { return std::exchange(file_, nullptr); }

  private:
    OpenFile* file_ = nullptr;
};

/// Returns nothing if there is no memory, and has then closed a file of the host's.
FileRef make_open_file(OpenFile::Kind kind, int flags, int32_t number = -1);

/// Reads at `offset`, or at the file's current position if that is -1.
int64_t read_from(OpenFile& file, MutableBytes out, int64_t offset);
void fill_stat(const formats::FileFacts& facts, void* out);
int64_t describe_on_host(const formats::FileRequest& request, Bytes path, void* out);
int64_t portable_flags(int flags);

} // namespace barempi::liblinux
