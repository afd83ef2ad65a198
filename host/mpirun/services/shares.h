// Which of the host's files a rank may reach, and under which names.
//
// A rank sees the host's own tree, but for /tmp, which is a private folder, and the system's
// folders, which may be another root's. It can change its shares, and read the software. Each path
// is resolved here, link by link, and only where it ends counts. One thread does all that ranks ask
// for, so no rank can change a link between the check and the use.
#pragma once

#include "host/mpirun/launch/software.h"
#include "host/mpirun/services/share_hint.h"
#include "libposix/scratch_folder.h"

#include <optional>
#include <string>
#include <vector>

namespace barempi::host {

/// Thrown to fail a rank's request. The number is a negated errno.
struct FileError {
    int number;
};

class Shares {
  public:
    enum class Use {
        /// Reads a file's metadata. The folders above a share allow this too, as `mkdir -p` and
        /// `realpath` need.
        look,
        read, ///< Reads its content, which the software allows too.
        change,
        entry, ///< Makes, removes or renames the directory entry itself.
    };

    struct Place {
        std::string seen; ///< The path as the rank sees it: absolute, and without links.
        std::string real;
        bool is_software;
    };

    /// The circumstances of one request.
    struct Lookup {
        const Board* board;
        /// `resolve` clears this once it has looked at anything that a rank could change.
        bool is_lasting = true;
    };

    /// The folders are absolute and without links.
    Shares(Words folders, Software software);

    /// A relative `path` starts from the folder `from`, which is in the form of `Place::seen`.
    /// Throws FileError.
    Place resolve(const std::string& from, std::string_view path, Use use, bool follows_link,
                  Lookup& lookup);
    /// Returns the host's path for a file that a rank has in the private /tmp, or else an empty
    /// one.
    std::string find_in_tmp(const std::string& seen) const;
    /// Removes the private /tmp, and returns the files that it had, as ranks name them.
    std::vector<std::string> discard_tmp();
    const ShareHint& hint() const { return hint_; }

  private:
    enum class Zone { outside, software, shared, private_tmp };

    bool leads_to_share(const std::string& seen) const;
    Zone zone_of(const std::string& seen) const;
    void check(const std::string& seen, Use use, const std::string& rest = {});
    std::string real_path(const std::string& seen, Lookup& lookup);

    Words folders_;
    Software software_;
    Words host_software_; // The software's own folders, but for those that are shared.
    ShareHint hint_;
    std::optional<posix::ScratchFolder> private_tmp_; // Made when it is first needed.
};

} // namespace barempi::host
