#include "server/core/loader.h"

#include "libsys/kernel.h"
#include "server/core/initial_stack.h"

#include <utility>

namespace barempi::core {
namespace {

namespace kernel = sys::kernel;
using sys::Error;
using sys::page_size;

constinit sys::ThreadSample sample{}; // It is too large for the stack.

uint64_t free_pages() {
    return kernel::info().free_pages.load(std::memory_order_relaxed);
}

/// Code and constants are lent, not copied: all ranks of a program share them, in memory and in
/// the caches, and a large program starts as quickly as a small one.
bool is_lent(const image::Segment& segment) {
    return !allows(segment.access, sys::Access::read_write) &&
           segment.file.size() == segment.memory.size() &&
           segment.file.begin % page_size == segment.memory.begin % page_size;
}

/// Loads those of the segment's pages that are in `pages`.
Error load_segment(sys::SpaceId space, Bytes file, const image::Segment& segment, Range pages) {
    if (is_lent(segment)) {
        const uint64_t first = address_of(file.data()) + align_down(segment.file.begin, page_size);
        return kernel::lend(space, pages, segment.access,
                            first + (pages.begin - segment.pages().begin));
    }
    if (Error error = kernel::map(space, pages, segment.access); error != Error::none) {
        return error;
    }
    const uint64_t begin = std::max(pages.begin, segment.memory.begin);
    const uint64_t end = std::min(pages.end, segment.memory.begin + segment.file.size());
    if (begin >= end) {
        return Error::none;
    }
    return kernel::space_write(
        space, begin,
        file.subspan(segment.file.begin + (begin - segment.memory.begin), end - begin));
}

bool load_image(sys::SpaceId space, const Image& image) {
    return std::ranges::all_of(image.program.segments(), [&](const image::Segment& segment) {
        return load_segment(space, image.file, segment, segment.pages()) == Error::none;
    });
}

sys::Access stack_access(const image::ElfProgram& program) {
    return sys::make_access(true, true, program.executable_stack);
}

} // namespace

Result<Image, Failure> Image::parse(Bytes file, Range allowed) {
    auto program = image::parse_elf(file, allowed);
    if (!program || address_of(file.data()) % page_size != 0) {
        return Failure::bad_program;
    }
    if (program->machine != sys::arch::elf_machine) {
        return Failure::wrong_machine;
    }
    return Image{file, *program};
}

uint64_t Image::footprint(uint64_t stack_size) const {
    uint64_t size = std::min(stack_size, sys::layout::process_size);
    for (const image::Segment& segment : program.segments()) {
        size += is_lent(segment) ? 0 : segment.pages().size();
    }
    return size;
}

Result<Process, Failure> Process::load(const ProcessPlan& plan) {
    // Refusing at once saves zeroing all of the node's memory to find out.
    if (plan.stack_size > sys::layout::stack.size() / 2 ||
        (!plan.overcommits &&
         plan.image.footprint(plan.space == 0 ? plan.stack_size : 0) / page_size > free_pages())) {
        return Failure::no_memory;
    }
    auto space =
        kernel::space_create(plan.priority, sys::CoreId{plan.cores.first}, plan.cores.count);
    if (!space) {
        return space.error() == Error::no_memory ? Failure::no_memory : Failure::invalid;
    }
    Process process(*space);
    process.state_.cores = plan.cores;
    process.state_.overcommits = plan.overcommits;
    process.state_.stack_is_on_touch = plan.overcommits || plan.space != 0;
    process.state_.to_inherit = plan.space != 0 ? sys::layout::shared : Range{};
    process.state_.entry = plan.liblinux.program.entry;
    process.state_.code = plan.image.program.code();
    const bool loaded =
        load_image(*space, plan.liblinux) && std::ranges::all_of(plan.loans, [&](const Loan& loan) {
            return kernel::lend(*space, loan.range, loan.access, loan.range.begin) == Error::none;
        });
    if (Failure failure = loaded ? process.build_stack(plan) : Failure::no_memory;
        failure != Failure::none) {
        return failure;
    }
    return process;
}

Result<Process, Failure> Process::fork(const Process& parent, const ForkRequest& request) {
    const channel::Cores cores = parent.cores();
    auto space =
        kernel::space_create(sys::Priority::application, sys::CoreId{cores.first}, cores.count);
    if (!space) {
        return Failure::no_memory;
    }
    Process process(*space);
    process.state_ = {.cores = cores,
                      .entry = request.entry,
                      .stack_pointer = request.stack,
                      .code = parent.state_.code,
                      .stack = {},
                      .to_inherit = {sys::layout::program.begin, sys::layout::liblinux.end}};
    if (request.unused.size() != 0 &&
        (request.unused.end < request.unused.begin || !sys::layout::stack.covers(request.unused) ||
         kernel::map(*space, request.unused, sys::Access::read_write, sys::Placement::on_touch) !=
             Error::none)) {
        return Failure::no_memory;
    }
    return process;
}

Failure Process::inherit(const Process& parent) {
    constexpr unsigned most_calls = 16; // Each copies at most 256 KiB.
    for (unsigned count = 0; count < most_calls && !has_inherited(); count++) {
        const auto done = kernel::space_copy(space(), state_.to_inherit, parent.space());
        if (!done) {
            return Failure::no_memory;
        }
        state_.to_inherit.begin += *done;
    }
    return Failure::none;
}

Failure Process::build_stack(const ProcessPlan& plan) {
    const image::ElfProgram& program = plan.image.program;
    const std::array auxiliary{
        AuxiliaryEntry{AT_PAGESZ, page_size},
        AuxiliaryEntry{AT_PHDR, program.headers_address},
        AuxiliaryEntry{AT_PHENT, sizeof(Elf64_Phdr)},
        AuxiliaryEntry{AT_PHNUM, program.header_count},
        AuxiliaryEntry{AT_ENTRY, program.entry},
        AuxiliaryEntry{AT_BASE, 0}, // liblinux sets this if it loads a dynamic linker.
        AuxiliaryEntry{AT_SECURE, 0},
        AuxiliaryEntry{AT_CLKTCK, 100},
        AuxiliaryEntry{AT_HWCAP, sys::arch::hardware_capabilities},
        AuxiliaryEntry{sys::auxiliary::heap,
                       align_up(program.segments().back().memory.end, sys::large_page_size)},
        AuxiliaryEntry{sys::auxiliary::stack_size, plan.stack_size},
        AuxiliaryEntry{sys::auxiliary::space, plan.space},
    };
    InitialStack stack{plan.strings, plan.argument_count, auxiliary, {}};
    if (!stack.valid()) {
        return Failure::invalid;
    }
    kernel::random(stack.random);

    const uint64_t top = sys::layout::stack.end;
    const uint64_t bottom = top - align_up(plan.stack_size + stack.size(), page_size);
    const uint64_t step = state_.stack_is_on_touch ? page_size : sys::large_page_size;
    state_.stack = {bottom, std::max(bottom, align_down(top - stack.size(), step))};
    if (kernel::map(space(), {state_.stack.end, top}, stack_access(program)) != Error::none) {
        return Failure::no_memory;
    }
    stack.build(top, [&](uint64_t at, Bytes bytes) { kernel::space_write(space(), at, bytes); });
    state_.stack_pointer = top - stack.size();
    return Failure::none;
}

/// Several small segments can go into one slice. A slice ends on the boundary of a large page, so
/// that the cut never prevents the use of one.
Failure Process::populate(const Image& image) {
    const std::span segments = image.program.segments();
    for (uint64_t left = slice_size;
         left >= sys::large_page_size && state_.populated < state_.stack.end;) {
        const auto next = std::ranges::find_if(segments, [&](const image::Segment& segment) {
            return segment.pages().end > state_.populated;
        });
        const image::Segment segment =
            next != segments.end() ? *next
                                   : image::Segment{state_.stack, {}, stack_access(image.program)};
        const uint64_t begin = std::max(state_.populated, segment.pages().begin);
        const bool is_on_touch =
            next != segments.end() ? state_.overcommits : state_.stack_is_on_touch;
        const uint64_t filled_end =
            is_on_touch ? align_up(segment.memory.begin + segment.file.size(), page_size)
                        : segment.pages().end;
        const bool is_promised = begin >= filled_end;
        const Range pages{
            begin, is_promised
                       ? segment.pages().end
                       : std::min(align_down(begin + left, sys::large_page_size), filled_end)};
        if ((is_promised ? kernel::map(space(), pages, segment.access, sys::Placement::on_touch)
                         : load_segment(space(), image.file, segment, pages)) != Error::none) {
            kernel::unmap(space(), pages);
            return Failure::no_memory;
        }
        state_.populated = pages.end;
        left -= is_promised ? 0 : pages.size();
    }
    return Failure::none;
}

/// Freeing a page is far quicker than clearing it, so this takes larger steps than `populate`. The
/// core server does not know where the process has memory, so it unmaps every step, and an empty
/// one costs only a call.
bool Process::depopulate() {
    constexpr uint64_t step = gib;
    kill();
    while (state_.depopulated < sys::layout::stack.end &&
           kernel::info().total_pages - free_pages() > step / page_size) {
        const uint64_t free_before = free_pages();
        const uint64_t begin = std::max(state_.depopulated, sys::layout::program.begin);
        state_.depopulated += step;
        kernel::unmap(space(), {begin, state_.depopulated});
        if (free_pages() != free_before) {
            return false;
        }
    }
    return true;
}

Process::Process(Process&& other) noexcept
    : space_(std::exchange(other.space_, std::nullopt)), state_(other.state_) {}

Process::~Process() {
    if (space_) {
        kernel::space_destroy(*space_);
    }
}

void Process::start() const {
    if (kernel::thread_create(space(), sys::CoreId{state_.cores.main()}, state_.entry,
                              state_.stack_pointer) != Error::none) {
        kill();
    }
}

void Process::kill() const {
    constexpr int sigkill = 9;
    kernel::space_stop(space(), sys::Cause::signalled, sigkill);
}

/// This calls the kernel only for a process that has stopped, because every process is asked
/// whenever any of them has.
sys::Ending Process::ending() const {
    // Relaxed: the caller has acquired `stopped_spaces`, and the kernel's lock guards the rest.
    const auto& has_stopped = kernel::info().has_stopped[static_cast<uint64_t>(space())];
    return has_stopped.load(std::memory_order_relaxed) ? kernel::space_inspect(space())
                                                       : sys::Ending{};
}

/// The kernel samples the top of the stack while the thread is halted. The frames beyond that are
/// read while the thread runs on, but they seldom change.
bool Process::inspect(unsigned thread, InspectedThread& out) const {
    const auto sampled = kernel::thread_inspect(space(), thread, sample);
    if (!sampled) {
        return false;
    }
    std::array<std::byte, page_size> page{};
    auto page_at = [&](uint64_t address) {
        const uint64_t offset = address - align_down(sample.registers.stack, page_size);
        return offset < *sampled ? Bytes(sample.stack).subspan(offset, page_size)
               : kernel::space_read(space(), address, page) == Error::none ? Bytes(page)
                                                                           : Bytes();
    };
    out.registers = sample.registers;
    out.stack_is_missing = *sampled == 0 ? 1 : 0;
    const auto libraries =
        std::span(out.code).first(std::min<size_t>(out.code_count, out.code.size()));
    out.word_count = sift_stack(sample.registers, state_.code, libraries, page_at, out.words);
    return true;
}

uint64_t Process::instruction() const {
    return kernel::thread_inspect(space(), 0, sample) ? sample.registers.instruction : 0;
}

} // namespace barempi::core
