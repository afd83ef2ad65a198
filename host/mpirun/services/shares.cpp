#include "host/mpirun/services/shares.h"

#include <algorithm>
#include <filesystem>
#include <sys/stat.h>

namespace barempi::host {
namespace {

namespace fs = std::filesystem;

/// Returns the length of the longest of the folders that holds a path, or 0.
size_t depth_in(const Words& folders, const std::string& path) {
    size_t depth = 0;
    for (const std::string& folder : folders) {
        depth = is_within(path, folder) ? std::max(depth, folder.size()) : depth;
    }
    return depth;
}

bool is_time_zone(const std::string& seen) {
    return seen == "/etc/localtime" || is_within(seen, "/usr/share/zoneinfo");
}

} // namespace

Shares::Shares(Words folders, Software software)
    : folders_(std::move(folders)), software_(std::move(software)),
      host_software_(software_.environments()) {
    std::ranges::copy_if(software_.folders(), std::back_inserter(host_software_),
                         [&](auto& folder) { return depth_in(folders_, folder) == 0; });
}

/// Such a path has no links in it, and no rank may rename or remove it.
bool Shares::leads_to_share(const std::string& seen) const {
    auto is_below = [&](auto& folder) { return is_within(folder, seen); };
    return std::ranges::any_of(folders_, is_below) || std::ranges::any_of(host_software_, is_below);
}

/// A folder of the host's /tmp that holds a share stays visible in the job's private one.
Shares::Zone Shares::zone_of(const std::string& seen) const {
    const size_t shared = depth_in(folders_, seen);
    if (shared > 0) {
        return depth_in(software_.environments(), seen) > shared ? Zone::software : Zone::shared;
    }
    if (depth_in(host_software_, seen) > 0 || Software::is_system(seen)) {
        return Zone::software;
    }
    const std::string top = seen.substr(0, seen.find('/', std::string_view("/tmp/").size()));
    return is_within(seen, "/tmp") && (top == "/tmp" || !leads_to_share(top)) ? Zone::private_tmp
                                                                              : Zone::outside;
}

/// Throws unless a rank may use the path so. `rest` is what it has asked for below that.
void Shares::check(const std::string& seen, Use use, const std::string& rest) {
    const Zone zone = zone_of(seen);
    if (zone == Zone::software && use > Use::read) {
        throw FileError{-EROFS};
    }
    const bool is_allowed =
        use == Use::entry
            ? seen != "/" && zone_of(fs::path(seen).parent_path()) >= Zone::shared &&
                  zone >= Zone::shared && !leads_to_share(seen)
            : zone != Zone::outside ||
                  (use == Use::look && (leads_to_share(seen) || Software::leads_to_system(seen)));
    if (is_allowed) {
        return;
    }
    // Searches for libraries and modules try many places that do not exist, where no share helps.
    const std::string asked = seen + rest;
    if (std::error_code ignored; use > Use::read || fs::exists(asked, ignored)) {
        hint_.add(asked, use == Use::entry);
    }
    throw FileError{-EACCES};
}

std::string Shares::real_path(const std::string& seen, Lookup& lookup) {
    const Zone zone = zone_of(seen);
    lookup.is_lasting &= zone < Zone::shared;
    if (zone == Zone::software && depth_in(host_software_, seen) == 0 && !is_time_zone(seen)) {
        return software_.root_for(lookup.board) + seen;
    }
    if (zone != Zone::private_tmp) {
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

std::string Shares::find_in_tmp(const std::string& seen) const {
    if (!private_tmp_ || zone_of(seen) != Zone::private_tmp) {
        return {};
    }
    const std::string real = private_tmp_->path() + seen.substr(std::string_view("/tmp").size());
    std::error_code ignored;
    return fs::exists(real, ignored) ? real : "";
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

Shares::Place Shares::resolve(const std::string& from, std::string_view path, Use use,
                              bool follows_link, Lookup& lookup) {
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
        if (!is_last && (leads_to_share(seen) || is_within("/usr/share/zoneinfo", seen.string()))) {
            continue;
        }
        const std::string real = real_path(seen, lookup);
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
            if (zone_of(seen) == Zone::outside) {
                check(seen, use, rest);
            }
            throw FileError{-error};
        }
    }
    std::string real = real_path(seen, lookup) + (is_folder ? "/" : "");
    check(seen, use);
    return {seen, std::move(real), zone_of(seen) == Zone::software};
}

} // namespace barempi::host
