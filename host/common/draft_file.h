// A file that appears whole or not at all, so that a command that fails leaves the old one alone.
#pragma once

#include "libposix/descriptor.h"

namespace barempi::host {

class DraftFile {
  public:
    /// Throws a Problem if `path` is there and is no regular file, or cannot be written.
    DraftFile(const std::string& path, mode_t mode);
    DraftFile(const DraftFile&) = delete;
    DraftFile& operator=(const DraftFile&) = delete;
    ~DraftFile();

    /// Returns the path of the temporary file, for another program to work on.
    const std::string& path() const { return draft_; }
    int descriptor() const { return file_.get(); }
    void write(Bytes bytes) const;
    void commit();

  private:
    std::string name_;
    std::string target_;
    std::string draft_;
    posix::Descriptor file_;
};

/// Replaces a text file through a DraftFile. A pipe or a terminal, such as /dev/stdout, is simply
/// written.
void write_text_file(const std::string& path, std::string_view text);

} // namespace barempi::host
