// A temporary folder that only its owner can enter. It goes, with all in it, when this object does.
#pragma once

#include <string>

namespace barempi::posix {

class ScratchFolder {
  public:
    /// Throws std::system_error.
    ScratchFolder();
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder();

    const std::string& path() const { return path_; }

  private:
    std::string path_;
};

} // namespace barempi::posix
