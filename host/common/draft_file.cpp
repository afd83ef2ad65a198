#include "host/common/draft_file.h"

#include "host/common/problem.h"

#include <fcntl.h>
#include <filesystem>
#include <sys/stat.h>
#include <unistd.h>

namespace barempi::host {
namespace {

namespace fs = std::filesystem;

bool is_special(const std::string& path) {
    std::error_code ignored;
    return fs::exists(path, ignored) && !fs::is_regular_file(path, ignored);
}

} // namespace

DraftFile::DraftFile(const std::string& path, mode_t mode) : name_(path) {
    if (is_special(path)) {
        throw Problem(status::failed, "cannot write {}: it is not a regular file", path);
    }
    std::error_code error;
    // If the path is a symbolic link, its target is replaced and the link stays.
    target_ = fs::weakly_canonical(path, error);
    draft_ = (error ? path : target_) + ".XXXXXX";
    file_ = posix::Descriptor(mkostemp(draft_.data(), O_CLOEXEC));
    if (!file_) {
        posix::fail("cannot write " + name_);
    }
    const mode_t mask = umask(0);
    umask(mask);
    fchmod(file_.get(), mode & ~mask);
}

DraftFile::~DraftFile() {
    if (file_) {
        unlink(draft_.c_str());
    }
}

void DraftFile::write(Bytes bytes) const {
    if (!posix::write_all(file_.get(), bytes)) {
        posix::fail("cannot write " + name_);
    }
}

void DraftFile::commit() {
    if (fsync(file_.get()) != 0 || rename(draft_.c_str(), target_.c_str()) != 0) {
        posix::fail("cannot write " + name_);
    }
    file_.close();
}

void write_text_file(const std::string& path, std::string_view text) {
    if (is_special(path) || path.starts_with("/dev/") || path.starts_with("/proc/")) {
        const posix::Descriptor file(
            open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
        if (!file || !posix::write_all(file.get(), text_bytes(text))) {
            posix::fail("cannot write " + path);
        }
        return;
    }
    DraftFile draft(path, 0666);
    draft.write(text_bytes(text));
    draft.commit();
}

} // namespace barempi::host
