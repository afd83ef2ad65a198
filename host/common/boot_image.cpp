#include "host/common/boot_image.h"

#include "host/common/installation.h"
#include "host/common/problem.h"
#include "host/common/program_file.h"
#include "libposix/descriptor.h"
#include "libsettings/trailer.h"

namespace barempi::host {
namespace {

namespace file = image::archive_file;

std::string archive_name(const std::filesystem::path& name) {
    return std::string(file::program_prefix) + name.string();
}

} // namespace

BootImage::BootImage(const Board& board, const wire::Key& key) : board_(&board), key_(key) {
    for (std::string_view name : {file::proxy, file::liblinux}) {
        files_.emplace(name, posix::read_file(board.files() / name));
    }
    for (const auto& entry : std::filesystem::directory_iterator(board.files() / "bin")) {
        files_[archive_name(entry.path().stem())] = posix::read_file(entry.path());
    }
}

void BootImage::add_program(const std::string& path) {
    PackedProgram program = pack_program(path);
    if (program.machine != board_->elf_machine) {
        throw Problem(
            status::not_runnable,
            "{} is built for {}, but the image is for {}; rebuild it with mpicc --board {}", path,
            machine_name(program.machine), machine_name(board_->elf_machine), board_->name);
    }
    files_[archive_name(std::filesystem::path(path).filename())] = std::move(program.frame);
}

void BootImage::add_library(const std::string& name, const std::string& path) {
    const std::vector<std::byte> frame = compress(posix::read_file(path));
    if (files_.try_emplace(std::string(file::library_prefix) + name, frame).first->second !=
        frame) {
        throw Problem(status::usage,
                      "two programs need different files as {}; link one with -static", name);
    }
}

void BootImage::preload(const std::string& path) {
    std::vector<std::byte> content = posix::read_file(path);
    const std::string hash = wire::to_text(wire::hash_content(content));
    files_[std::string(file::preloaded_prefix) + hash] = std::move(content);
}

std::vector<std::byte> BootImage::joined() const {
    std::vector<std::byte> bytes = archive();
    for (const std::string& text : {key_.to_text(), settings.to_text()}) {
        std::ranges::copy(text_bytes(text), std::back_inserter(bytes));
        std::ranges::copy(text_bytes(settings::end_mark), std::back_inserter(bytes));
    }
    return bytes;
}

bool BootImage::is_stock_program(const std::string& name) {
    std::error_code ignored;
    return name.find('/') == std::string::npos &&
           is_regular_file(installation::files_for("native") / "bin" / name, ignored);
}

} // namespace barempi::host
