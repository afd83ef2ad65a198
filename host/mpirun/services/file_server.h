// Carries out the file requests of ranks (libformats/files.h). Nothing in a request is trusted.
#pragma once

#include "host/mpirun/services/shares.h"
#include "libformats/files.h"
#include "libposix/descriptor.h"

#include <map>

namespace barempi::host {

class FileServer {
  public:
    explicit FileServer(Shares& shares) : shares_(shares) {}

    /// Returns the reply. A process starts in `directory`, which is absolute and without links.
    std::vector<std::byte> serve(uint32_t process, const std::string& directory, Bytes request);
    bool knows(uint32_t process) const { return processes_.contains(process); }
    /// Closes its files, and so gives up its locks.
    void forget(uint32_t process) { processes_.erase(process); }

  private:
    struct File {
        posix::Descriptor descriptor;
        std::string seen;
    };

    struct Process {
        std::string directory;
        std::map<int32_t, File> files{};
    };

    class Call;

    Shares& shares_;
    std::map<uint32_t, Process> processes_;
};

} // namespace barempi::host
