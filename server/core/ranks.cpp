#include "server/core/ranks.h"

#include "libsys/kernel.h"

namespace barempi::core {
namespace {

Bytes bytes_in(Range range) {
    return {pointer_to(range.begin), range.size()};
}

Result<Image, Failure> program_in(Range range) {
    return Image::parse(bytes_in(range), sys::layout::program);
}

} // namespace

CoreReply Ranks::measure(const LoadRequest& request) const {
    if (!arena_.find(request.image)) {
        return {Failure::invalid};
    }
    const auto image = program_in(request.image);
    if (!image) {
        return {image.error()};
    }
    return {.size = image->footprint(request.stack_size) + liblinux_.footprint(0)};
}

Failure Ranks::load(unsigned slot, const LoadRequest& request) {
    const bool all_shared = arena_.find(request.image) && arena_.find(request.strings) &&
                            std::ranges::all_of(request.loans, [&](const Loan& loan) {
                                return arena_.find(loan.range).has_value();
                            });
    if (slot >= ranks_.size() || ranks_[slot] || !all_shared) {
        return Failure::invalid;
    }
    auto image = program_in(request.image);
    if (!image) {
        return image.error();
    }
    auto process = Process::load({.image = *image,
                                  .liblinux = liblinux_,
                                  .priority = sys::Priority::application,
                                  .cores = request.cores,
                                  .strings = bytes_in(request.strings),
                                  .argument_count = request.argument_count,
                                  .stack_size = request.stack_size,
                                  .loans = request.loans});
    if (!process) {
        return process.error();
    }
    sys::kernel::space_alias(process->space(), slot);
    ranks_[slot].emplace(Rank{std::move(*process), request.image, request.loans});
    return Failure::none;
}

/// This parses the ELF headers again, which is cheaper than keeping them for every slot.
CoreReply Ranks::populate(unsigned slot) {
    if (!is_loaded(slot)) {
        return {Failure::invalid};
    }
    Process& process = ranks_[slot]->process;
    const auto image = program_in(ranks_[slot]->image);
    const Failure failure = image ? process.populate(*image) : image.error();
    return {.failure = failure, .is_unfinished = !process.is_populated(), .slot = slot};
}

Failure Ranks::lend(unsigned slot, Range range) {
    if (!is_loaded(slot) || !arena_.find(range) || range.size() > slice_size) {
        return Failure::invalid;
    }
    Range& loans = ranks_[slot]->later_loans;
    loans = {loans.size() == 0 ? range.begin : std::min(loans.begin, range.begin),
             std::max(loans.end, range.end)};
    const sys::Error error = sys::kernel::lend(ranks_[slot]->process.space(), range,
                                               sys::Access::read_write, range.begin);
    return error == sys::Error::none ? Failure::none : Failure::no_memory;
}

Failure Ranks::lend_file(unsigned slot, Range range, uint64_t address, sys::Access access) const {
    const Range target{address, address + range.size()};
    if (!is_loaded(slot) || !arena_.find(range) || range.size() > slice_size ||
        target.end < target.begin || !sys::layout::mappings.covers(target) ||
        allows(access, sys::Access::read_write)) {
        return Failure::invalid;
    }
    const sys::Error error =
        sys::kernel::lend(ranks_[slot]->process.space(), target, access, range.begin);
    return error == sys::Error::none ? Failure::none : Failure::no_memory;
}

/// This handles only a few ranks at a time, because for each the kernel has to wait until the other
/// cores have flushed their TLBs.
CoreReply Ranks::recall(Range allocation, unsigned slot) const {
    constexpr unsigned batch = 8;
    for (unsigned count = 0; slot < ranks_.size(); slot++) {
        if (ranks_[slot] && ranks_[slot]->later_loans.overlaps(allocation)) {
            if (count++ == batch) {
                return {.is_unfinished = true, .slot = slot};
            }
            sys::kernel::unmap(ranks_[slot]->process.space(), allocation);
        }
    }
    return {};
}

Failure Ranks::start(unsigned slot) {
    if (!is_loaded(slot) || !ranks_[slot]->process.is_populated()) {
        return Failure::invalid;
    }
    ranks_[slot]->process.start();
    return Failure::none;
}

Failure Ranks::stop(unsigned slot) {
    if (!is_loaded(slot)) {
        return Failure::invalid;
    }
    ranks_[slot]->process.kill();
    return Failure::none;
}

CoreReply Ranks::destroy(unsigned slot) {
    if (!is_loaded(slot)) {
        return {Failure::invalid};
    }
    if (!ranks_[slot]->process.depopulate()) {
        return {.is_unfinished = true, .slot = slot};
    }
    ranks_[slot].reset();
    return {};
}

void Ranks::destroy_all() {
    std::ranges::for_each(ranks_, [](std::optional<Rank>& rank) { rank.reset(); });
}

Failure Ranks::inspect(unsigned slot, unsigned thread, InspectedThread& out) const {
    return is_loaded(slot) && ranks_[slot]->process.inspect(thread, out) ? Failure::none
                                                                         : Failure::invalid;
}

CoreReply Ranks::next_ending() {
    for (unsigned slot = 0; slot < ranks_.size(); slot++) {
        if (ranks_[slot] && !ranks_[slot]->reported) {
            const sys::Ending ending = ranks_[slot]->process.ending();
            if (ending.cause != sys::Cause::running) {
                ranks_[slot]->reported = true;
                return {.slot = slot, .ending = ending};
            }
        }
    }
    return {};
}

bool Ranks::borrow_from(Range allocation) const {
    return std::ranges::any_of(ranks_, [&](const std::optional<Rank>& rank) {
        return rank && (rank->image.overlaps(allocation) ||
                        std::ranges::any_of(rank->loans, [&](const Loan& loan) {
                            return loan.range.overlaps(allocation);
                        }));
    });
}

} // namespace barempi::core
