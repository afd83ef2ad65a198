#include "libposix/scratch_folder.h"

#include "libposix/descriptor.h"

#include <filesystem>
#include <sys/stat.h>

namespace barempi::posix {

namespace fs = std::filesystem;

ScratchFolder::ScratchFolder() {
    std::error_code error;
    const fs::path wanted = fs::temp_directory_path(error);
    const fs::path base = error ? "/tmp" : wanted;
    path_ = base / "barempi-XXXXXX";
    if (!mkdtemp(path_.data())) {
        fail("cannot make a folder in " + base.string());
    }
}

/// Its user may have taken away the right to a folder in it.
ScratchFolder::~ScratchFolder() {
    std::error_code ignored;
    chmod(path_.c_str(), S_IRWXU);
    for (fs::recursive_directory_iterator entry(path_, ignored), end; entry != end;
         entry.increment(ignored)) {
        if (is_directory(entry->symlink_status(ignored))) {
            chmod(entry->path().c_str(), S_IRWXU);
        }
    }
    fs::remove_all(path_, ignored);
}

} // namespace barempi::posix
