#include "host/mpirun/launch/software.h"

#include "libposix/descriptor.h"

#include <algorithm>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace barempi::host {
namespace {

namespace fs = std::filesystem;

constexpr std::array system_folders{"/usr",    "/lib", "/lib32", "/lib64",
                                    "/libx32", "/bin", "/sbin",  "/opt"};
/// What common libraries read in /etc as they start. None of it is secret.
constexpr std::array system_settings{
    "/etc/alternatives",    "/etc/debian_version", "/etc/fonts",
    "/etc/gcrypt",          "/etc/gnutls",         "/etc/gss",
    "/etc/ld.so.cache",     "/etc/locale.alias",   "/etc/localtime",
    "/etc/magic",           "/etc/matplotlibrc",   "/etc/mime.types",
    "/etc/OpenCL",          "/etc/os-release",     "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf", "/etc/timezone"};

/// Resolves a path as if `root` were /, and so with its absolute links too.
std::string find_in(const std::string& root, const std::string& path) {
    const posix::Descriptor top(open(root.c_str(), O_PATH | O_CLOEXEC));
    const open_how how{O_PATH | O_CLOEXEC, 0, RESOLVE_IN_ROOT};
    const posix::Descriptor found(
        static_cast<int>(syscall(SYS_openat2, top.get(), path.c_str(), &how, sizeof how)));
    std::error_code ignored;
    return fs::read_symlink("/proc/self/fd/" + std::to_string(found.get()), ignored);
}

} // namespace

bool is_within(std::string_view path, std::string_view folder) {
    return folder == "/" || (path.starts_with(folder) &&
                             (path.size() == folder.size() || path[folder.size()] == '/'));
}

bool Software::is_system(std::string_view path) {
    auto holds = [&](const char* folder) { return is_within(path, folder); };
    return std::ranges::any_of(system_folders, holds) ||
           std::ranges::any_of(system_settings, holds) || path.starts_with("/etc/python");
}

bool Software::leads_to_system(std::string_view path) {
    return std::ranges::any_of(system_settings,
                               [&](const char* file) { return is_within(file, path); });
}

std::string Software::root_for(const Board* board) const {
    const std::string root = !root_.empty() || !board ? root_ : board->default_root();
    return root == "/" ? "" : root;
}

bool Software::is_in_root(const std::string& path, const Board* board) const {
    auto holds = [&](const std::string& folder) { return is_within(path, folder); };
    return !root_for(board).empty() && is_system(path) && std::ranges::none_of(folders_, holds) &&
           std::ranges::none_of(environments_, holds);
}

std::string Software::find(const std::string& path, const Board* board) const {
    std::error_code ignored;
    return is_in_root(path, board) ? find_in(root_for(board), path)
                                   : fs::canonical(path, ignored).string();
}

std::string Software::name_for(const std::string& found, const Board* board) const {
    const std::string root = root_for(board);
    return !root.empty() && is_within(found, root) && is_system(found.substr(root.size()))
               ? found.substr(root.size())
               : found;
}

/// A system path that another root lacks means the host's own folder.
void Software::add_to(Words& list, const std::string& path, const Board* board) const {
    if (is_in_root(path, board) && !find(path, board).empty()) {
        return;
    }
    std::error_code ignored;
    const std::string real = fs::canonical(path, ignored);
    const bool is_known = root_for(board).empty() && is_system(real);
    if (!real.empty() && !is_known && std::ranges::count(list, real) == 0) {
        list.push_back(real);
    }
}

} // namespace barempi::host
