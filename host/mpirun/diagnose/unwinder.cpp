#include "host/mpirun/diagnose/unwinder.h"

#include "libformats/mpi_libraries.h"
#include "libimage/elf.h"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <filesystem>

namespace barempi::host {
namespace {

using formats::ThreadView;

constexpr pid_t thread_id = 1;
/// Libraries get addresses that no process has, this far apart.
constexpr uint64_t first_library = uint64_t{1} << 47;
constexpr uint64_t library_spacing = 64 * gib;

/// Keeps libdw from looking for separate debugging information, which would make it ask servers on
/// the network.
int find_no_other_file(Dwfl_Module* /*module*/, void** /*data*/, const char* /*name*/,
                       Dwarf_Addr /*base*/, const char* /*file*/, const char* /*link*/,
                       GElf_Word /*checksum*/, char** /*found*/) {
    return -1;
}

/// A node sends only the words of a stack that look like addresses. The others read as 0 here,
/// since unwinding does not depend on them.
uint64_t word_at(const ThreadView& thread, uint64_t address) {
    const auto found =
        std::ranges::lower_bound(thread.stack, address, {}, &formats::StackWord::address);
    return found != thread.stack.end() && found->address == address ? found->value : 0;
}

constexpr Dwfl_Callbacks file_callbacks{nullptr, find_no_other_file, nullptr, nullptr};

constexpr Dwfl_Thread_Callbacks thread_callbacks{
    .next_thread = [](Dwfl*, void* thread,
                      void** current) { return std::exchange(*current, thread) ? 0 : thread_id; },
    .get_thread = nullptr,
    .memory_read =
        [](Dwfl*, Dwarf_Addr address, Dwarf_Word* value, void* thread) {
            *value = word_at(*static_cast<ThreadView*>(thread), address);
            return true;
        },
    .set_initial_registers =
        [](Dwfl_Thread* out, void* thread) {
            const sys::Registers& registers = static_cast<ThreadView*>(thread)->registers;
            // libdw refuses the first register number that the architecture does not have.
            for (int number = 0;
                 number < std::ssize(registers.numbered) &&
                 dwfl_thread_state_registers(out, number, 1, &registers.numbered[number]);) {
                number++;
            }
            dwfl_thread_state_register_pc(out, registers.instruction);
            return true;
        },
    .detach = nullptr,
    .thread_detach = nullptr};

/// Returns a symbol's demangled name, without its parameters or the suffix of a compiler's clone.
std::string plain_name(const std::string& symbol) {
    const std::string whole = symbol.substr(0, symbol.find('.'));
    const std::unique_ptr<char, decltype(&std::free)> demangled(
        whole.starts_with("_Z") ? abi::__cxa_demangle(whole.c_str(), nullptr, nullptr, nullptr)
                                : nullptr,
        std::free);
    std::string name = demangled ? demangled.get() : whole;
    int depth = 0;
    for (size_t at = name.rfind(')'); at != std::string::npos; at--) {
        depth += name[at] == ')' ? 1 : name[at] == '(' ? -1 : 0;
        if (depth == 0) {
            name.resize(at);
            break;
        }
    }
    constexpr size_t longest = 100;
    return name.starts_with("PMPI_") ? name.substr(1)
           : name.size() > longest   ? name.substr(0, longest) + "..."
                                     : name;
}

std::string source_text(const char* file, uint64_t line) {
    if (!file) {
        return {};
    }
    std::error_code ignored;
    const std::string here = std::filesystem::current_path(ignored) / "";
    const std::string_view path = file;
    return fmt::format("{}:{}", path.substr(path.starts_with(here) ? here.size() : 0), line);
}

std::string call_site_of(Dwarf_Die& inlined, Dwarf_Die* unit) {
    auto number = [&](unsigned name) {
        Dwarf_Attribute attribute;
        Dwarf_Word value = 0;
        dwarf_formudata(dwarf_attr(&inlined, name, &attribute), &value);
        return value;
    };
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(unit, &files, nullptr);
    return source_text(dwarf_filesrc(files, number(DW_AT_call_file), nullptr, nullptr),
                       number(DW_AT_call_line));
}

/// Returns the functions that are inlined at an address, innermost first, each with the place from
/// which it was called.
Backtrace inlined_at(Dwfl_Module* module, uint64_t address) {
    Dwarf_Addr bias = 0;
    Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
    Dwarf_Die* lexical = nullptr;
    Dwarf_Die* concrete = nullptr;
    // dwarf_getscopes follows an inlined function to its definition. dwarf_getscopes_die follows it
    // to its callers, which a backtrace needs.
    const int count = unit && dwarf_getscopes(unit, address - bias, &lexical) > 0
                          ? dwarf_getscopes_die(lexical, &concrete)
                          : 0;
    Backtrace frames;
    for (Dwarf_Die& scope : std::span(concrete, std::max(count, 0))) {
        if (const char* name = dwarf_diename(&scope);
            name && dwarf_tag(&scope) == DW_TAG_inlined_subroutine) {
            frames.push_back({address, name, call_site_of(scope, unit)});
        }
    }
    std::free(lexical);
    std::free(concrete);
    return frames;
}

/// Tells libmpi's symbols from the program's. A program may define names like those of the
/// bindings, but its own have source lines and libmpi's do not.
bool is_in_mpi(std::string_view symbol, bool has_source) {
    return symbol.find("7barempi") != symbol.npos || symbol.find("PMPI_") != symbol.npos ||
           (!has_source && (symbol.starts_with("MPI_") || symbol.starts_with("pmpi_")));
}

} // namespace

Unwinder::Unwinder(const std::string& program) : session_(dwfl_begin(&file_callbacks)) {
    Dwfl_Module* module =
        dwfl_report_elf(session_, "program", program.c_str(), -1,
                        sys::layout::program.begin + image::position_independent_base, true);
    // On Linux a thread's mappings include the program's own.
    std::error_code ignored;
    libraries_[std::filesystem::canonical(program, ignored)] = module;
    GElf_Addr bias = 0;
    GElf_Ehdr header{};
    is_usable_ = module && dwfl_report_end(session_, nullptr, nullptr) == 0 &&
                 gelf_getehdr(dwfl_module_getelf(module, &bias), &header) &&
                 dwfl_attach_state(session_, nullptr, thread_id, &thread_callbacks, &thread_);
    is_arm_ = header.e_machine == EM_AARCH64;
}

Unwinder::~Unwinder() {
    dwfl_end(session_);
}

/// Returns where the start of a mapping is here, or nothing if its file cannot be read.
std::optional<uint64_t> Unwinder::place_of(const formats::CodeMapping& mapping) {
    const auto [known, is_new] = libraries_.try_emplace(mapping.path);
    Dwfl_Module*& module = known->second;
    if (is_new) {
        dwfl_report_begin_add(session_);
        const std::string name = std::filesystem::path(mapping.path).filename();
        module = dwfl_report_elf(session_, name.c_str(), mapping.path.c_str(), -1,
                                 first_library + libraries_.size() * library_spacing, true);
        dwfl_report_end(session_, nullptr, nullptr);
    }
    GElf_Addr bias = 0;
    Elf* elf = module ? dwfl_module_getelf(module, &bias) : nullptr;
    std::optional<uint64_t> place;
    GElf_Phdr header{};
    // The dynamic linker maps a segment from the start of its first page in the file.
    for (int index = 0; elf && gelf_getphdr(elf, index, &header); index++) {
        if (header.p_type == PT_LOAD && (header.p_flags & PF_X) != 0 &&
            align_down(header.p_offset, sys::page_size) <= mapping.offset) {
            place = bias + header.p_vaddr - header.p_offset + mapping.offset;
        }
    }
    return place;
}

void Unwinder::move_to_our_addresses() {
    for (const formats::CodeMapping& mapping : thread_.libraries) {
        const std::optional<uint64_t> place = place_of(mapping);
        auto move = [&](uint64_t& value) {
            if (place && mapping.pages.overlaps({value, value + 1})) {
                value += *place - mapping.pages.begin;
            }
        };
        move(thread_.registers.instruction);
        std::ranges::for_each(thread_.registers.numbered, move);
        std::ranges::for_each(thread_.stack, move, &formats::StackWord::value);
    }
}

Backtrace Unwinder::unwind(const ThreadView& thread) {
    if (!is_usable_) {
        return {};
    }
    thread_ = thread;
    move_to_our_addresses();
    Backtrace frames;
    // After a call through a bad pointer there is no code to describe the frame. Undo the call.
    if (sys::Registers& registers = thread_.registers;
        !dwfl_addrmodule(session_, registers.instruction)) {
        const uint64_t back = is_arm_ ? registers.numbered[30] : word_at(thread_, registers.stack);
        if (!dwfl_addrmodule(session_, back)) {
            return {};
        }
        frames.push_back({registers.instruction});
        registers.instruction = back - 1;
        registers.numbered[7] += is_arm_ ? 0 : sizeof back;
    }

    std::vector<uint64_t> addresses;
    auto collect = [](Dwfl_Frame* frame, void* list) -> int {
        auto& found = *static_cast<std::vector<uint64_t>*>(list);
        Dwarf_Addr address = 0;
        if (!dwfl_frame_pc(frame, &address, nullptr) || found.size() == formats::most_stack_words) {
            return DWARF_CB_ABORT;
        }
        // A return address lies after its call, perhaps on another line, so step back into the
        // call.
        found.push_back(found.empty() ? address : address - 1);
        return DWARF_CB_OK;
    };
    dwfl_getthread_frames(session_, thread_id, collect, &addresses);

    for (const uint64_t address : addresses) {
        const Backtrace& here = frames_at(address);
        if (here.empty() || here.back().function == "start_thread" ||
            here.back().function == "__libc_start_main") {
            break;
        }
        frames.insert(frames.end(), here.begin(), here.end());
        if (here.back().function == "main" || here.back().function == "MAIN__") {
            break;
        }
    }
    // The shared C library has no names for the functions that call `main` and start a thread.
    while (frames.size() > 1 && frames.back().is_in_libc()) {
        frames.pop_back();
    }
    return frames;
}

const Backtrace& Unwinder::frames_at(uint64_t address) {
    const auto [known, is_new] = known_.try_emplace(address);
    Backtrace& frames = known->second;
    Dwfl_Module* module = is_new ? dwfl_addrmodule(session_, address) : nullptr;
    if (!module) {
        return frames;
    }
    int line = 0;
    const char* file = dwfl_lineinfo(dwfl_module_getsrc(module, address), nullptr, &line, nullptr,
                                     nullptr, nullptr);
    const char* name = dwfl_module_addrname(module, address);
    const std::string symbol = name ? name : "";
    frames = inlined_at(module, address);
    frames.push_back({address, plain_name(symbol)});
    std::string source = source_text(file, line);
    const std::string_view library =
        dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
    for (Frame& frame : frames) {
        std::swap(frame.source, source);
        frame.is_in_mpi = is_in_mpi(symbol, file != nullptr) || formats::MpiLibrary::at(library);
        frame.library = library == "program" ? "" : library;
        frame.address %= library_spacing;
    }
    return frames;
}

} // namespace barempi::host
