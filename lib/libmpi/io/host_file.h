// An open file, by way of the C library. Every function throws the standard's class for a failure,
// and lets other threads into the library while it waits.
#pragma once

#include "libbase/function_ref.h"
#include "libformats/files.h"

#include <functional>
#include <string>
#include <vector>

namespace barempi::mpi::io {

using formats::FilePiece;
using Pieces = std::span<const FilePiece>;

class HostFile {
  public:
    HostFile() = default;
    HostFile(const HostFile&) = delete;
    HostFile& operator=(const HostFile&) = delete;
    ~HostFile();

    static void remove(const std::string& path);
    void open(const std::string& path, int flags);
    void close();
    int descriptor() const { return descriptor_; }

    int64_t size() const;
    void resize(int64_t size) const;
    void reserve(int64_t size) const;
    void sync() const;

    /// The data of the pieces is packed. Reading stops at the file's end, and returns how far it
    /// got.
    size_t read(Pieces pieces, std::byte* out) const;
    void write(Pieces pieces, const std::byte* in) const;
    /// Runs `work` while no other rank, or with `writes` none at all, uses that part of the file.
    void while_locked(FilePiece part, bool writes, FunctionRef<void()> work) const;

  private:
    static int64_t attempt(const char* verb, const std::string& path, FunctionRef<int64_t()> call);
    size_t read_one(FilePiece piece, std::byte* out) const;
    void write_one(FilePiece piece, const std::byte* in) const;
    void lock(FilePiece part, int type) const;

    int descriptor_ = -1;
    std::string path_;
};

} // namespace barempi::mpi::io
