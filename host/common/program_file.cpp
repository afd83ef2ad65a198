#include "host/common/program_file.h"

#include "host/common/problem.h"
#include "host/common/values.h"
#include "libimage/elf.h"
#include "libposix/descriptor.h"

#include <elf.h>
#include <filesystem>
#include <lz4frame.h>
#include <unistd.h>

namespace barempi::host {
namespace {

const char* explain(image::ElfError error) {
    switch (error) {
    case image::ElfError::script:
        return "is a script, which a boot image cannot hold; run it with mpirun";
    case image::ElfError::not_elf:
        return "is not an ELF program; build one with mpicc";
    case image::ElfError::not_64_bit:
        return "is not a 64-bit little-endian program; rebuild it with mpicc";
    case image::ElfError::not_executable:
        return "is an object file or a library; link a program with mpicc";
    case image::ElfError::truncated:
        return "is truncated; build or copy it again";
    case image::ElfError::malformed:
        break;
    }
    return "is a damaged ELF file, or does not fit a node's address space; relink it with mpicc";
}

} // namespace

std::vector<std::byte> compress(Bytes content) {
    LZ4F_preferences_t preferences{};
    preferences.frameInfo.contentSize = content.size();
    std::vector<std::byte> frame(LZ4F_compressFrameBound(content.size(), &preferences));
    const size_t size = LZ4F_compressFrame(frame.data(), frame.size(), content.data(),
                                           content.size(), &preferences);
    if (LZ4F_isError(size) != 0) {
        throw std::runtime_error(LZ4F_getErrorName(size));
    }
    frame.resize(size);
    return frame;
}

void check_executable(const std::string& path) {
    std::error_code error;
    const auto file = std::filesystem::status(path, error);
    if (file.type() == std::filesystem::file_type::not_found) {
        throw Problem(status::not_found,
                      "{}: no such program; check the path, or build it with mpicc", path);
    }
    if (error || !is_regular_file(file)) {
        throw Problem(status::not_runnable, "{} is not a program: {}", path,
                      error                ? error.message()
                      : is_directory(file) ? "it is a directory"
                                           : "it is no regular file");
    }
    if (access(path.c_str(), X_OK) != 0) {
        throw Problem(status::not_runnable,
                      "{} is not executable; build a program with mpicc, or chmod +x it", path);
    }
}

PackedProgram pack_program(const std::string& path) {
    check_executable(path);
    // What is loaded comes first in the file, so symbols beyond the limit need not be read.
    std::vector<std::byte> file = posix::read_file(path, image::largest_program);
    const auto program = image::parse_elf(file);
    if (!program && program.error() == image::ElfError::truncated &&
        file.size() == image::largest_program) {
        throw Problem(status::not_runnable, "{} is larger than {}, the limit for a program", path,
                      size_text(image::largest_program));
    }
    if (!program) {
        throw Problem(status::not_runnable, "{} {}", path, explain(program.error()));
    }
    const Range named = program->interpreter;
    std::string interpreter(field_text(as_text(file).substr(named.begin, named.size())));
    file.resize(program->loaded_file_size);
    image::forget_sections(file);
    return {program->machine, file.size(), wire::hash_content(file), compress(file),
            std::move(interpreter)};
}

std::string machine_name(uint16_t machine) {
    return machine == EM_X86_64    ? "x86-64"
           : machine == EM_AARCH64 ? "AArch64"
                                   : fmt::format("ELF machine {}", machine);
}

} // namespace barempi::host
