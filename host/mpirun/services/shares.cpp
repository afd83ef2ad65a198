#include "host/mpirun/services/shares.h"

#include <algorithm>
#include <filesystem>
#include <sys/stat.h>

namespace barempi::host {
namespace {

namespace fs = std::filesystem;

bool is_within(std::string_view path, std::string_view folder) {
    return folder == "/" || (path.starts_with(folder) &&
                             (path.size() == folder.size() || path[folder.size()] == '/'));
}

} // namespace

bool Shares::leads_to_share(const std::string& seen) const {
    return std::ranges::any_of(folders_, [&](auto& folder) { return is_within(folder, seen); });
}

/// Whether a path lies in the job's private /tmp. A folder of the host's /tmp that holds a share
/// stays visible there.
bool Shares::is_private(const std::string& seen) const {
    const std::string top = seen.substr(0, seen.find('/', std::string_view("/tmp/").size()));
    return is_within(seen, "/tmp") && (top == "/tmp" || !leads_to_share(top)) &&
           std::ranges::none_of(folders_, [&](auto& folder) { return is_within(seen, folder); });
}

bool Shares::allows(const std::string& seen, Use use) const {
    auto is_open = [&](const std::string& path) {
        return is_private(path) ||
               std::ranges::any_of(folders_, [&](auto& folder) { return is_within(path, folder); });
    };
    if (use == Use::entry) {
        return seen != "/" && is_open(fs::path(seen).parent_path()) && is_open(seen) &&
               !leads_to_share(seen);
    }
    const bool is_time_zone = seen == "/etc/localtime" || is_within(seen, "/usr/share/zoneinfo");
    return is_open(seen) || (use != Use::change && is_time_zone) ||
           (use == Use::look && leads_to_share(seen));
}

std::string Shares::real_path(const std::string& seen) {
    if (!is_private(seen)) {
        return seen;
    }
    if (!private_tmp_) {
        try {
            private_tmp_.emplace();
        } catch (const std::system_error& error) {
            throw FileError{-error.code().value()};
        }
    }
    return private_tmp_->path() + seen.substr(std::string_view("/tmp").size());
}

std::vector<std::string> Shares::discard_tmp() {
    std::vector<std::string> files =
        private_tmp_ ? private_tmp_->files() : std::vector<std::string>{};
    for (std::string& file : files) {
        file.insert(0, "/tmp/");
    }
    private_tmp_.reset();
    return files;
}

void Shares::refuse(const std::string& seen) const {
    on_refusal_(seen);
    throw FileError{-EACCES};
}

Shares::Place Shares::resolve(const std::string& from, std::string_view path, Use use,
                              bool follows_link) {
    constexpr int most_links = 40;
    if (path.empty()) {
        throw FileError{-ENOENT};
    }
    const bool is_folder = path.ends_with('/') || path.ends_with("/.") || path == ".";
    fs::path seen = path.starts_with('/') ? "/" : from;
    std::string rest(path);
    for (int links = 0; rest.find_first_not_of('/') != std::string::npos;) {
        rest.erase(0, rest.find_first_not_of('/'));
        const std::string part = rest.substr(0, rest.find('/'));
        rest.erase(0, part.size());
        const bool is_last = rest.find_first_not_of('/') == std::string::npos;
        if (part == "." || part == "..") {
            if (is_last && use == Use::entry) {
                throw FileError{-EINVAL};
            }
            seen = part == "." ? seen : seen.parent_path();
            continue;
        }
        seen /= part;
        if (!is_last && leads_to_share(seen)) {
            continue;
        }
        const std::string real = real_path(seen);
        struct stat facts {};
        const int error = lstat(real.c_str(), &facts) != 0 ? errno
                          : S_ISDIR(facts.st_mode)         ? 0
                                                           : ENOTDIR;
        if (S_ISLNK(facts.st_mode) &&
            (!is_last || (use != Use::entry && (follows_link || is_folder)))) {
            if (++links > most_links) {
                throw FileError{-ELOOP};
            }
            std::error_code ignored;
            const fs::path target = fs::read_symlink(real, ignored);
            seen = target.is_absolute() ? "/" : seen.parent_path();
            rest.insert(0, target);
        } else if (!is_last && error != 0) {
            allows(seen, Use::look) ? throw FileError{-error} : refuse(seen.string() + rest);
        }
    }
    if (!allows(seen, use)) {
        refuse(seen);
    }
    return {seen, real_path(seen) + (is_folder ? "/" : "")};
}

} // namespace barempi::host
