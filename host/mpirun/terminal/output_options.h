// Where the ranks' output goes, and what its lines start with.
#pragma once

#include "host/common/flags.h"
#include "host/mpirun/terminal/output_pattern.h"
#include "libbase/time.h"

#include <array>

namespace barempi::host {

class OutputOptions {
  public:
    void add_flags(Flags& flags);

    bool merges_errors() const { return merges_errors_; }
    /// Whether a rank's two streams go to one place, and nothing there tells them apart.
    bool joins_streams() const;
    bool has_prefix() const { return has_timestamps_ || has_tags_ || prefix_; }
    /// `elapsed` is the time since the job's start.
    std::string prefix(uint32_t process, const OutputSource& source, bool is_error,
                       Nanoseconds elapsed) const;

    /// Whether such a stream of the ranks goes to mpirun's own.
    bool is_shown(bool is_error) const;
    Words files_for(const OutputSource& source, bool is_error) const;

  private:
    /// Open MPI's tree of files: PATH/JOB/rank.N/stdout.
    struct Folder {
        std::string path;
        bool is_copied = true; ///< The output is also shown.
        bool has_job = true;
    };

    void set_folder(const std::string& text);

    bool has_tags_ = false;
    bool has_timestamps_ = false;
    bool merges_errors_ = false;
    std::optional<OutputPattern> prefix_;
    std::array<std::optional<OutputPattern>, 2> file_patterns_; // For output, and for errors.
    std::optional<Folder> folder_;
};

} // namespace barempi::host
