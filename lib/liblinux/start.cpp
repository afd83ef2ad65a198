// The first code of every process. The proxy starts `prog --slave ADDRESS RANK COUNT args…`, but
// programs read argv before MPI_Init, so those four words become two auxiliary entries here.
#include "libemulator/tlb.h"
#include "liblinux/delivery.h"
#include "liblinux/halting.h"
#include "liblinux/signal_queue.h"
#include "liblinux/threads.h"
#include "liblinux/timers.h"

namespace barempi::liblinux {

constinit Process process{};

extern "C" const std::byte liblinux_handler[];

namespace {

constexpr size_t slave_words = 4;

/// Parses a decimal number, or a hexadecimal one after 0x. The proxy wrote it, so it needs no
/// checks.
uint64_t parse_number(uint64_t address) {
    std::string_view text = pointer_to<const char>(address);
    const unsigned base = text.starts_with("0x") ? 16 : 10;
    uint64_t value = 0;
    for (char digit : text.substr(base == 16 ? 2 : 0)) {
        value = value * base + (digit <= '9' ? digit - '0' : digit - 'a' + 10);
    }
    return value;
}

/// A new process's stack holds argc, the arguments and a null pointer, and then the environment.
uint64_t* environment(uint64_t* stack) {
    return stack + 1 + stack[0] + 1;
}

uint64_t* auxiliary_vector(uint64_t* stack) {
    uint64_t* word = environment(stack);
    while (*word++ != 0) {
    }
    return word;
}

void take_slave_words(uint64_t* stack) {
    uint64_t* words = stack + 2;
    if (stack[0] <= slave_words || std::string_view(pointer_to<char>(words[0])) != "--slave") {
        return;
    }
    const std::array<uint64_t, slave_words> entries{
        sys::auxiliary::channel_block, parse_number(words[1]), sys::auxiliary::rank_and_count,
        parse_number(words[2]) << 32 | parse_number(words[3])};
    std::ranges::copy(entries, std::copy(words + slave_words, auxiliary_vector(stack), words));
    stack[0] -= slave_words;
}

std::string_view variable(uint64_t* stack, std::string_view name_and_equals) {
    for (const uint64_t* word = environment(stack); *word != 0; word++) {
        if (const std::string_view entry = pointer_to<char>(*word);
            entry.starts_with(name_and_equals)) {
            return entry.substr(name_and_equals.size());
        }
    }
    return {};
}

/// A position-independent program is linked for address 0, and begins with its headers.
uint64_t base_of(std::span<const Elf64_Phdr> headers) {
    const auto first = std::ranges::find(headers, PT_LOAD, &Elf64_Phdr::p_type);
    return first != headers.end() && first->p_vaddr == 0
               ? align_down(address_of(headers.data()), sys::page_size)
               : 0;
}

void take_over_memory() {
    const Range stack{sys::layout::stack.end - process.stack_size, sys::layout::stack.end};
    const bool is_on_touch = process.overcommits() || process.space != 0;
    if (!is_on_touch) {
        emulator::grow_tlb_for(stack);
    }
    adopt_memory(stack, is_on_touch);
    for (const Elf64_Phdr& header : process.headers) {
        if (header.p_type == PT_LOAD && (header.p_flags & PF_W) != 0) {
            const uint64_t begin = process.base + header.p_vaddr;
            if (!process.overcommits()) {
                emulator::grow_tlb_for({begin, begin + header.p_memsz});
            }
            adopt_memory({begin + header.p_filesz, begin + header.p_memsz}, process.overcommits());
        }
    }
}

/// Programs seed generators with the id of their process.
uint32_t first_id() {
    return process.block ? 1000 + static_cast<uint32_t>(process.rank_and_count >> 32) +
                               static_cast<uint32_t>(process.block->facts.world.first)
                         : 1;
}

void take_up_task(uint64_t* stack) {
    Task& task = join_family(first_id());
    if (process.space == 0) {
        variable(stack, "BAREMPI_PROGRAM=").copy(task.program.data(), task.program.size() - 1);
    }
    start_process(start_threads({&task, task.id, 0, nullptr, task.main_blocked, {}, {}, {}, {}}));
}

} // namespace

void start_process(Thread& first) {
    sys::kernel::thread_set(sys::ThreadSetting::linux_handler, address_of(liblinux_handler));
    signals::start_delivery();
    if (first.task->id != family->first_id) {
        signals::trap_faults();
    }
    signals::listen(first);
    timers::start(*first.task);
}

/// Returns where the process goes on: in its dynamic linker, or else in the program.
extern "C" uint64_t liblinux_start(uint64_t* stack) {
    take_slave_words(stack);
    uint64_t entry = 0;
    uint64_t headers = 0;
    uint64_t header_count = 0;
    uint64_t* interpreter_base = nullptr;
    uint64_t* pair = auxiliary_vector(stack);
    for (; pair[0] != AT_NULL; pair += 2) {
        switch (pair[0]) {
        case AT_ENTRY:
            entry = pair[1];
            break;
        case AT_BASE:
            interpreter_base = &pair[1];
            break;
        case AT_PHDR:
            headers = pair[1];
            break;
        case AT_PHNUM:
            header_count = pair[1];
            break;
        case sys::auxiliary::heap:
            process.heap = pair[1];
            break;
        case sys::auxiliary::stack_size:
            process.stack_size = pair[1];
            break;
        case sys::auxiliary::channel_block:
            process.block = pointer_to<channel::Block>(pair[1]);
            break;
        case sys::auxiliary::rank_and_count:
            process.rank_and_count = pair[1];
            break;
        case sys::auxiliary::space:
            process.space = pair[1];
            break;
        default:
            break;
        }
    }
    if (process.block) {
        emulator::start_tlb_tuning(reinterpret_cast<const char* const*>(environment(stack)),
                                   own_cores().main());
    }
    process.headers = {pointer_to<const Elf64_Phdr>(headers), headers != 0 ? header_count : 0};
    process.base = base_of(process.headers);
    process.user = variable(stack, "USER=");
    process.home = variable(stack, "HOME=");
    start_memory();
    take_over_memory();
    take_up_task(stack);

    const auto named = std::ranges::find(process.headers, PT_INTERP, &Elf64_Phdr::p_type);
    if (named != process.headers.end() && interpreter_base) {
        const Interpreter linker =
            load_interpreter(pointer_to<char>(process.base + named->p_vaddr));
        *interpreter_base = linker.base;
        entry = linker.entry;
    }
    halting::start({address_of(auxiliary_vector(stack)), address_of(pair + 2)}, entry,
                   address_of(stack));
    return entry;
}

} // namespace barempi::liblinux
