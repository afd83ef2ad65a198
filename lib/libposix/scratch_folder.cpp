#include "libposix/scratch_folder.h"

#include <algorithm>
#include <fcntl.h>
#include <filesystem>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace barempi::posix {
namespace {

namespace fs = std::filesystem;

constexpr const char* holder_prefix = "barempi-";
constexpr const char* content_name = "/files";
/// The lock file also tells our folders from a user's folder that happens to have such a name.
constexpr const char* lock_name = "/barempi-scratch.lock";

fs::path base_folder() {
    std::error_code error;
    const fs::path wanted = fs::temp_directory_path(error);
    return error ? "/tmp" : wanted;
}

/// Makes every folder in a tree accessible, since a program may have taken that right away, and
/// returns the paths of all else in it.
std::vector<std::string> open_up(const std::string& folder) {
    std::vector<std::string> files;
    std::error_code ignored;
    chmod(folder.c_str(), S_IRWXU);
    for (fs::recursive_directory_iterator entry(folder, ignored), end; entry != end;
         entry.increment(ignored)) {
        if (is_directory(entry->symlink_status(ignored))) {
            chmod(entry->path().c_str(), S_IRWXU);
        } else {
            files.push_back(entry->path().lexically_relative(folder));
        }
    }
    return files;
}

/// The lock file is removed last, so that another process can finish the work if this one is
/// killed. It is closed before that, since NFS keeps a file that is open, and so its folder.
void remove_holder(const std::string& holder, Descriptor lock) {
    std::error_code ignored;
    open_up(holder);
    fs::remove_all(holder + content_name, ignored);
    lock.close();
    fs::remove_all(holder, ignored);
}

} // namespace

ScratchFolder::ScratchFolder() : holder_((base_folder() / holder_prefix).string() + "XXXXXX") {
    const std::string failure = "cannot make a folder in " + base_folder().string();
    if (!mkdtemp(holder_.data())) {
        fail(failure);
    }
    path_ = holder_ + content_name;
    // The file gets its name only once it is locked, or the folder would look abandoned. Where
    // there are no locks, it never does.
    const std::string draft = holder_ + "/draft";
    lock_ = Descriptor(open(draft.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (lock_ && flock(lock_.get(), LOCK_EX) == 0) {
        rename(draft.c_str(), (holder_ + lock_name).c_str());
    }
    if (mkdir(path_.c_str(), S_IRWXU) != 0) {
        const int error = errno;
        remove_holder(holder_, std::move(lock_));
        throw std::system_error(error, std::generic_category(), failure);
    }
}

ScratchFolder::~ScratchFolder() {
    remove_holder(holder_, std::move(lock_));
}

std::vector<std::string> ScratchFolder::files() const {
    std::vector<std::string> found = open_up(path_);
    std::ranges::sort(found);
    return found;
}

void ScratchFolder::remove_abandoned() {
    std::error_code ignored;
    for (fs::directory_iterator entry(base_folder(), ignored), end; entry != end;
         entry.increment(ignored)) {
        const std::string holder = entry->path();
        struct stat facts {};
        if (!entry->path().filename().string().starts_with(holder_prefix) ||
            lstat(holder.c_str(), &facts) != 0 || !S_ISDIR(facts.st_mode) ||
            facts.st_uid != geteuid() || (facts.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
            continue;
        }
        Descriptor lock(open((holder + lock_name).c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC));
        if (lock && flock(lock.get(), LOCK_EX | LOCK_NB) == 0) {
            remove_holder(holder, std::move(lock));
        }
    }
}

} // namespace barempi::posix
