// The files that take the ranks' output. A job may have more of them than it can keep open.
#pragma once

#include "libposix/descriptor.h"

#include <map>
#include <set>

namespace barempi::host {

class OutputFiles {
  public:
    /// The first call for a file makes it and its folders, or empties it. Returns an `errno`, or 0.
    int append(const std::string& path, std::string_view text);

  private:
    std::set<std::string> begun_;
    std::map<std::string, posix::Descriptor> open_;
};

} // namespace barempi::host
