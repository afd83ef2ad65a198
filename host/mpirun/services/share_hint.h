// Collects the paths that a job's ranks were refused, and says which --share would have served
// them.
#pragma once

#include <optional>
#include <set>
#include <string>

namespace barempi::host {

class ShareHint {
  public:
    /// `path` is absolute. With `is_entry`, the rank wanted to make, remove or rename it.
    void add(const std::string& path, bool is_entry);
    /// Returns nothing if no path was refused.
    std::optional<std::string> text() const;

  private:
    void merge_folders();

    std::string first_path_;
    bool has_other_paths_ = false;
    std::set<std::string> folders_; // None is within another.
};

} // namespace barempi::host
