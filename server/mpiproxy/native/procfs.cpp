#include "server/mpiproxy/native/procfs.h"

#include <filesystem>
#include <fstream>
#include <sstream>

namespace barempi::proxy::procfs {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(pid_t id) {
    return "/proc/" + std::to_string(id);
}

std::vector<pid_t> ids_in(const fs::path& folder) {
    std::vector<pid_t> ids;
    std::error_code error;
    for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
        if (const long id = std::strtol(at->path().filename().c_str(), nullptr, 10); id > 0) {
            ids.push_back(static_cast<pid_t>(id));
        }
    }
    return ids;
}

} // namespace

std::vector<pid_t> processes() {
    return ids_in("/proc");
}

std::vector<pid_t> threads_of(pid_t process) {
    return ids_in(folder_of(process) / "task");
}

std::string text_of(pid_t id, std::string_view name) {
    std::ostringstream text;
    text << std::ifstream(folder_of(id) / name).rdbuf();
    return text.str();
}

std::string field_of(const std::string& status, std::string_view label) {
    const std::string prefix = "\n" + std::string(label) + ":\t";
    const size_t at = status.find(prefix);
    if (at == std::string::npos) {
        return {};
    }
    const size_t begin = at + prefix.size();
    return status.substr(begin, status.find('\n', begin) - begin);
}

bool shows_state(const std::string& status, std::string_view letters) {
    return field_of(status, "State").find_first_of(letters) == 0;
}

} // namespace barempi::proxy::procfs
