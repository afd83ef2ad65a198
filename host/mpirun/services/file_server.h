// Carries out the file requests of ranks (libformats/files.h). Nothing in a request is trusted.
#pragma once

#include "host/mpirun/services/cached_files.h"
#include "host/mpirun/services/leases.h"
#include "libformats/mpi_libraries.h"
#include "libposix/descriptor.h"

#include <map>

namespace barempi::host {

class FileServer {
  public:
    /// The fields are those of a wire::HostReply.
    struct Reply {
        std::vector<std::byte> data;
        bool is_lasting = false;
        std::vector<wire::CachedFile> files{};
        /// Why a rank has not got an MPI library that it asked for.
        std::optional<std::string> complaint{};
    };

    explicit FileServer(Shares& shares) : shares_(shares) {}

    /// A process starts in `directory`, which is absolute and without links.
    Reply serve(uint32_t process, const std::string& directory, const Board* board, Bytes request);
    /// Returns the LZ4 frame of a cached file, or null if that is not to be had.
    SharedBytes frame_of(int32_t number);
    bool knows(uint32_t process) const { return processes_.contains(process); }
    /// Closes its files, and so gives up its locks.
    void forget(uint32_t process) { processes_.erase(process); }

    Leases leases;

  private:
    struct File {
        posix::Descriptor descriptor;
        Shares::Place place;
        std::unique_ptr<Leases::Holder> lease{}; ///< Null unless it is a regular file.
    };

    struct Process {
        std::string directory;
        const Board* board;
        const formats::MpiLibrary* first_mpi = nullptr;
        std::map<int32_t, File> files{};
        bool has_moved_all = false; ///< Its last request was a read or a write, and did.
    };

    class Call;

    Shares& shares_;
    CachedFiles cached_;
    std::map<uint32_t, Process> processes_;
};

} // namespace barempi::host
