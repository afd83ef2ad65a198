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
    /// Returns the sorted paths, relative to the folder, of all in it that is not a folder.
    std::vector<std::string> files() const;

    /// Removes this user's scratch folders whose processes are gone.
    static void remove_abandoned();

  private:
    // The parent of the folder. It also has a file that is locked while the folder is in use.
    std::string holder_;
    std::string path_;
    Descriptor lock_;
};

} // namespace barempi::posix
