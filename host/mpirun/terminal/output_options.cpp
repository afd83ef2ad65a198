#include "host/mpirun/terminal/output_options.h"

#include "host/common/values.h"
#include "libposix/descriptor.h"

#include <ctime>

namespace barempi::host {
namespace {

const std::string& checked_file_name(const std::string& text) {
    if (text.empty()) {
        throw Problem(status::usage, "the name is empty");
    }
    return text;
}

std::string timestamp() {
    const std::time_t now = std::time(nullptr);
    std::tm local{};
    std::array<char, 64> text{};
    std::strftime(text.data(), text.size(), "%a %b %e %T %Y", localtime_r(&now, &local));
    return text.data();
}

} // namespace

void OutputOptions::add_flags(Flags& flags) {
    flags.add("-l,--tag-output,--prepend-rank", "Start each line with its rank", has_tags_);
    flags.add("--timestamp-output", "Start each line with the time", has_timestamps_);
    flags.add("--prepend-pattern", "TEXT", "Start each line so; %r is the rank, %h its node",
              [&](auto& text) { prefix_.emplace(text, "rgpht"); });
    flags.add("--merge-stderr-to-stdout", "Treat errors as output", merges_errors_);
    flags.add("--output-filename", "DIR", "Also write to DIR/1/rank.N/stdout and stderr",
              [&](auto& text) { set_folder(text); });
    flags.add("--outfile-pattern", "FILE", "Write output there instead, as in out.%r",
              [&](auto& text) { file_patterns_[0].emplace(checked_file_name(text), "rgph"); });
    flags.add("--errfile-pattern", "FILE", "Likewise errors",
              [&](auto& text) { file_patterns_[1].emplace(checked_file_name(text), "rgph"); });
}

void OutputOptions::set_folder(const std::string& text) {
    const size_t colon = std::min(text.find(':'), text.size());
    Folder folder{text.substr(0, colon)};
    checked_file_name(folder.path);
    for (const std::string& word : split(text.substr(std::min(colon + 1, text.size())), ',')) {
        if (lower_case(word) == "nocopy") {
            folder.is_copied = false;
        } else if (lower_case(word) == "nojobid") {
            folder.has_job = false;
        } else {
            throw Problem(status::usage, "\"{}\" after the colon is neither nocopy nor nojobid",
                          word);
        }
    }
    folder_ = folder;
}

bool OutputOptions::joins_streams() const {
    const bool differ = has_timestamps_ || folder_ || file_patterns_[0] || file_patterns_[1];
    return merges_errors_ || (posix::outputs_are_one() && !differ);
}

std::string OutputOptions::prefix(uint32_t process, const OutputSource& source, bool is_error,
                                  Nanoseconds elapsed) const {
    std::string text;
    if (has_timestamps_) {
        text = timestamp() + (is_error ? "<stderr>:" : "<stdout>:");
    }
    if (has_tags_) {
        text += '[' + std::to_string(process) + "] ";
    }
    return prefix_ ? text + prefix_->expand(source, static_cast<int64_t>(elapsed / second)) : text;
}

bool OutputOptions::is_shown(bool is_error) const {
    return !file_patterns_[is_error ? 1 : 0] && (!folder_ || folder_->is_copied);
}

Words OutputOptions::files_for(const OutputSource& source, bool is_error) const {
    Words files;
    if (const auto& pattern = file_patterns_[is_error ? 1 : 0]) {
        files.push_back(pattern->expand(source));
    }
    if (folder_) {
        files.push_back(fmt::format("{}/{}rank.{:0{}}/{}", folder_->path,
                                    folder_->has_job ? fmt::format("{}/", source.world + 1) : "",
                                    source.rank, std::to_string(source.world_size).size(),
                                    is_error ? "stderr" : "stdout"));
    }
    return files;
}

} // namespace barempi::host
