// The files that a job's nodes keep by content (libformats/files.h). Each is hashed once in a job,
// and compressed once if any node lacks it. Its functions throw FileError.
#pragma once

#include "host/mpirun/services/shares.h"
#include "libformats/files.h"
#include "libwire/messages.h"

#include <deque>
#include <map>
#include <sys/stat.h>

namespace barempi::host {

using SharedBytes = std::shared_ptr<const std::vector<std::byte>>;

formats::FileFacts facts_of(const struct stat& facts);

class CachedFiles {
  public:
    struct File {
        wire::CachedFile announced;
        formats::FileFacts facts;
        std::string seen;
        bool is_folder;
        /// It was last changed so long before it was hashed that another change shows in its times.
        bool is_settled;
        std::vector<std::byte> listing{};
        SharedBytes frame{};
    };

    /// Returns null for a file that is too large, or if the job has too many already.
    const File* add(int descriptor, const Shares::Place& place);
    const File& at(int32_t number) const;
    /// Reads for a node that has no room for the file.
    int64_t read(int32_t number, MutableBytes out, int64_t offset) const;
    /// Returns null if the file no longer has the content that was announced.
    SharedBytes frame_of(int32_t number);

  private:
    using Version = std::tuple<std::string, uint64_t, uint64_t, std::array<int64_t, 2>>;

    std::deque<File> files_;
    std::map<Version, const File*> by_version_; // By path, inode, size and time of change.
};

} // namespace barempi::host
