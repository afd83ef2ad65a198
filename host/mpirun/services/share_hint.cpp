#include "host/mpirun/services/share_hint.h"

#include "host/common/values.h"
#include "host/mpirun/launch/software.h"

#include <algorithm>
#include <fmt/format.h>

namespace barempi::host {
namespace {

namespace fs = std::filesystem;

/// Beyond so many, the hint names folders further up, so that it stays a line that one can paste.
constexpr size_t most_hinted_folders = 8;

void add_folder(std::set<std::string>& folders, const std::string& folder) {
    if (std::ranges::none_of(folders, [&](auto& known) { return is_within(folder, known); })) {
        std::erase_if(folders, [&](auto& known) { return is_within(known, folder); });
        folders.insert(folder);
    }
}

} // namespace

/// --share takes only a folder that exists, and so the nearest such one above the path.
void ShareHint::add(const std::string& path, bool is_entry) {
    first_path_ = first_path_.empty() ? path : first_path_;
    has_other_paths_ |= path != first_path_;
    std::error_code ignored;
    fs::path folder = is_entry ? fs::path(path).parent_path() : fs::path(path);
    while (folder.has_relative_path() && !is_directory(folder, ignored)) {
        folder = folder.parent_path();
    }
    const fs::path real = canonical(folder, ignored);
    add_folder(folders_, real.empty() ? folder : real);
    while (folders_.size() > most_hinted_folders) {
        merge_folders();
    }
}

/// Replaces the folders that have the most in common with the one that holds them.
void ShareHint::merge_folders() {
    std::string deepest = "/";
    for (auto next = folders_.begin(), last = next++; next != folders_.end(); last = next++) {
        fs::path common = *last;
        while (common.has_relative_path() && !is_within(*next, common.string())) {
            common = common.parent_path();
        }
        deepest = common.string().size() > deepest.size() ? common.string() : deepest;
    }
    add_folder(folders_, deepest);
}

std::optional<std::string> ShareHint::text() const {
    if (folders_.empty()) {
        return std::nullopt;
    }
    std::string text =
        fmt::format("a rank was refused {:?}{} outside the shared folders; add", first_path_,
                    has_other_paths_ ? " and other paths" : ", which is");
    for (const std::string& folder : folders_) {
        text += " --share " + for_shell(folder);
    }
    return text;
}

} // namespace barempi::host
