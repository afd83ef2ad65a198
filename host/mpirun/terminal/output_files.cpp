#include "host/mpirun/terminal/output_files.h"

#include <fcntl.h>
#include <filesystem>

namespace barempi::host {

int OutputFiles::append(const std::string& path, std::string_view text) {
    constexpr size_t most_open = 256;
    if (!open_.contains(path)) {
        if (open_.size() == most_open) {
            open_.clear();
        }
        const bool is_new = begun_.insert(path).second;
        if (std::error_code ignored; is_new) { // If this fails, so does the `open`.
            create_directories(std::filesystem::path(path).parent_path(), ignored);
        }
        const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (is_new ? O_TRUNC : 0);
        const int file = open(path.c_str(), flags, 0666);
        if (file < 0) {
            return errno;
        }
        open_.emplace(path, file);
    }
    return posix::write_all(open_.at(path).get(), text_bytes(text)) ? 0 : errno;
}

} // namespace barempi::host
