// A temporary folder that only its owner can enter. It goes, with all in it, when this object does,
// or if the process is killed, at the next `remove_abandoned`.
#pragma once

#include "libposix/descriptor.h"

namespace barempi::posix {

class ScratchFolder {
  public:
    /// Throws std::system_error.
    ScratchFolder();
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder();

    const std::string& path() const { return path_; }
    /// All in it but folders, sorted, as paths that start from it.
    std::vector<std::string> files() const;

    /// Removes this user's scratch folders whose processes are gone.
    static void remove_abandoned();

  private:
    std::string holder_; // Has the folder, and beside it a file that is locked while it is in use.
    std::string path_;
    Descriptor lock_;
};

} // namespace barempi::posix
