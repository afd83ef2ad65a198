// The host's software, which ranks can read and never change: the system's folders, and those that
// the job's programs take their libraries and modules from. It is fixed before any rank runs, so no
// rank can add to it with a file of its own making.
#pragma once

#include "host/common/board.h"
#include "host/common/problem.h"

namespace barempi::host {

bool is_within(std::string_view path, std::string_view folder);

/// Paths are absolute, and as a rank names them unless a comment says otherwise.
class Software {
  public:
    /// `root` is the folder of --root, without links, or else empty.
    explicit Software(std::string root = {}) : root_(std::move(root)) {}

    static bool is_system(std::string_view path);
    /// Whether it is /etc, or another folder of which only some files are the system's software.
    static bool leads_to_system(std::string_view path);

    /// Returns what goes before a system path to give the host's. It is empty for the host's own.
    std::string root_for(const Board* board) const;
    /// Returns the host's path for a rank's, without links, or an empty one if there is no such
    /// file.
    std::string find(const std::string& path, const Board* board) const;
    /// Returns the rank's path for one that `find` has given.
    std::string name_for(const std::string& found, const Board* board) const;

    /// Adds a folder or a file, if it exists. Within a shared folder it can still be written.
    void add(const std::string& path, const Board* board) { add_to(folders_, path, board); }
    /// Adds a folder of installed packages, which is software even within a shared folder.
    void add_environment(const std::string& path, const Board* board) {
        add_to(environments_, path, board);
    }

    // These two are the host's own, and without links.
    const Words& folders() const { return folders_; }
    const Words& environments() const { return environments_; }
    /// Whether a path means a file of another root. Without a board, only that of --root counts.
    bool is_in_root(const std::string& path, const Board* board) const;

  private:
    void add_to(Words& list, const std::string& path, const Board* board) const;

    std::string root_;
    Words folders_;
    Words environments_;
};

} // namespace barempi::host
