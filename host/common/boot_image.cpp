#include "host/common/boot_image.h"

#include "host/common/installation.h"
#include "host/common/problem.h"
#include "host/common/program_file.h"
#include "libposix/descriptor.h"

#include <elf.h>

namespace barempi::host {
namespace {

namespace file = core::archive_file;

std::filesystem::path board_files() {
    return installation::files_for("pc");
}

std::string archive_name(const std::filesystem::path& name) {
    return std::string(file::program_prefix) + name.string();
}

} // namespace

BootImage::BootImage(const wire::Key& key) {
    for (std::string_view name : {file::proxy, file::liblinux}) {
        files_.emplace(name, posix::read_file(board_files() / name));
    }
    for (const auto& entry : std::filesystem::directory_iterator(board_files() / "bin")) {
        files_[archive_name(entry.path().stem())] = posix::read_file(entry.path());
    }
    set(file::key, key.to_text());
}

void BootImage::add_program(const std::string& path) {
    PackedProgram program = pack_program(path);
    if (program.machine != EM_X86_64) {
        throw Problem(status::not_runnable, "{} is built for {}, but the image is for x86-64", path,
                      machine_name(program.machine));
    }
    files_[archive_name(std::filesystem::path(path).filename())] = std::move(program.frame);
}

void BootImage::set(std::string_view name, std::string_view content) {
    files_[std::string(name)].assign(text_bytes(content).begin(), text_bytes(content).end());
}

std::string BootImage::kernel_path() {
    return board_files() / "kernel";
}

bool BootImage::is_stock_program(const std::string& name) {
    std::error_code ignored;
    return name.find('/') == std::string::npos &&
           exists(board_files() / "bin" / (name + ".lz4"), ignored);
}

} // namespace barempi::host
