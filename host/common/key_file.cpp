#include "host/common/key_file.h"

#include "host/common/problem.h"
#include "libposix/descriptor.h"
#include "libsettings/text_file.h"

#include <fcntl.h>
#include <filesystem>
#include <unistd.h>

namespace barempi::host {
namespace {

namespace fs = std::filesystem;

fs::path default_path() {
    if (const char* config = std::getenv("XDG_CONFIG_HOME"); config && *config == '/') {
        return fs::path(config) / "barempi/key";
    }
    if (const char* home = std::getenv("HOME"); home && *home != '\0') {
        return fs::path(home) / ".config/barempi/key";
    }
    throw Problem(status::failed,
                  "HOME is not set, so there is no place for a key; give --key FILE");
}

/// The key appears whole or not at all, and of two commands that race, both get the first one's.
void create(const fs::path& path) {
    std::error_code ignored;
    fs::create_directories(path.parent_path(), ignored);
    std::string draft = path.string() + ".XXXXXX";
    const posix::Descriptor file(mkostemp(draft.data(), O_CLOEXEC)); // Mode 0600.
    const bool made =
        file &&
        posix::write_all(file.get(), text_bytes(wire::random_value<wire::Key>().to_text())) &&
        fsync(file.get()) == 0 && (link(draft.c_str(), path.c_str()) == 0 || errno == EEXIST);
    const int error = errno;
    unlink(draft.c_str());
    if (!made) {
        throw std::system_error(error, std::generic_category(),
                                "cannot make the key " + path.string());
    }
}

} // namespace

wire::Key load_key(const std::string& path, bool may_create) {
    const fs::path file = path.empty() ? default_path() : fs::path(path);
    if (std::error_code ignored; (path.empty() || may_create) && !fs::exists(file, ignored)) {
        create(file);
    }
    const auto key = wire::Key::from_text(settings::decode_text(posix::read_file(file, 4 * kib)));
    if (!key) {
        throw Problem(status::failed, "{} is not a key, which is 64 hexadecimal digits",
                      file.string());
    }
    return *key;
}

} // namespace barempi::host
