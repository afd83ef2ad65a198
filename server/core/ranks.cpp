#include "server/core/ranks.h"

#include "libsys/kernel.h"

#include <utility>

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

Ranks::Place* Ranks::find(RankSpace name) {
    Place* found = std::ranges::find_if(
        members_, [&](const Place& place) { return place && place->name == name; });
    return found == members_.end() ? nullptr : found;
}

Ranks::Place* Ranks::place_for_child(RankSpace name) {
    Place* vacant = std::find(members_.begin() + channel::max_slots, members_.end(), std::nullopt);
    return vacant == members_.end() || name.number == 0 || find(name) ? nullptr : vacant;
}

Result<Process, Failure> Ranks::load_program(const LoadRequest& request,
                                             std::span<const Loan> loans, uint32_t number) const {
    const bool all_shared = arena_.find(request.image) && arena_.find(request.strings) &&
                            std::ranges::all_of(loans, [&](const Loan& loan) {
                                return arena_.find(loan.range).has_value();
                            });
    if (!all_shared) {
        return Failure::invalid;
    }
    const auto image = program_in(request.image);
    if (!image) {
        return image.error();
    }
    return Process::load({.image = *image,
                          .liblinux = liblinux_,
                          .priority = sys::Priority::application,
                          .cores = request.cores,
                          .strings = bytes_in(request.strings),
                          .argument_count = request.argument_count,
                          .stack_size = request.stack_size,
                          .loans = loans,
                          .overcommits = request.overcommits,
                          .space = number});
}

Failure Ranks::load(unsigned slot, const LoadRequest& request) {
    if (slot >= ranks_.size() || ranks_[slot]) {
        return Failure::invalid;
    }
    auto process = load_program(request, request.loans, 0);
    if (!process) {
        return process.error();
    }
    sys::kernel::space_alias(process->space(), slot);
    members_[slot].emplace(Member{{slot, 0}, 0, std::move(*process), request.image});
    ranks_[slot] = {request.loans};
    return Failure::none;
}

Failure Ranks::fork(RankSpace child, uint32_t parent, const ForkRequest& request) {
    const Place* source = find({child.slot, parent});
    Place* place = place_for_child(child);
    if (!source || !place) {
        return Failure::invalid;
    }
    auto process = Process::fork((*source)->process, request);
    if (!process) {
        return process.error();
    }
    place->emplace(Member{child, parent, std::move(*process), (*source)->image});
    return Failure::none;
}

Failure Ranks::exec(RankSpace child, uint32_t parent, const LoadRequest& request) {
    const Place* source = find({child.slot, parent});
    Place* place = place_for_child(child);
    if (!source || !place) {
        return Failure::invalid;
    }
    LoadRequest on_its_cores = request;
    on_its_cores.cores = (*source)->process.cores();
    auto process = load_program(on_its_cores, {}, child.number);
    if (!process) {
        return process.error();
    }
    place->emplace(Member{child, parent, std::move(*process), request.image});
    return Failure::none;
}

/// This parses the ELF headers again, which is cheaper than keeping them for every process.
CoreReply Ranks::populate(RankSpace name) {
    Place* place = find(name);
    if (!place || (*place)->is_started) {
        return {Failure::invalid};
    }
    Process& process = (*place)->process;
    Failure failure = Failure::none;
    if (!process.has_inherited()) {
        const Place* parent = find({name.slot, (*place)->parent});
        failure = parent ? process.inherit((*parent)->process) : Failure::invalid;
    }
    if (failure == Failure::none && process.has_inherited()) {
        const auto image = program_in((*place)->image);
        failure = image ? process.populate(*image) : image.error();
    }
    return {.failure = failure, .is_unfinished = !process.is_populated(), .slot = name.slot};
}

Failure Ranks::join(RankSpace name) {
    const Place* place = find(name);
    return place && sys::kernel::space_alias((*place)->process.space(), name.slot) ==
                        sys::Error::none
               ? Failure::none
               : Failure::invalid;
}

Failure Ranks::lend(unsigned slot, Range range) {
    if (!is_loaded(slot) || !arena_.find(range) || range.size() > slice_size) {
        return Failure::invalid;
    }
    Range& loans = ranks_[slot]->later_loans;
    loans = {loans.size() == 0 ? range.begin : std::min(loans.begin, range.begin),
             std::max(loans.end, range.end)};
    bool is_lent = true;
    for_each_in(slot, [&](const Member& member) {
        is_lent &= sys::kernel::lend(member.process.space(), range, sys::Access::read_write,
                                     range.begin) == sys::Error::none;
    });
    return is_lent ? Failure::none : Failure::no_memory;
}

Failure Ranks::lend_file(RankSpace name, Range range, uint64_t address, sys::Access access) {
    const Place* place = find(name);
    const Range target{address, address + range.size()};
    if (!place || !arena_.find(range) || range.size() > slice_size || target.end < target.begin ||
        !sys::layout::mappings.covers(target) || allows(access, sys::Access::read_write)) {
        return Failure::invalid;
    }
    const sys::Error error =
        sys::kernel::lend((*place)->process.space(), target, access, range.begin);
    return error == sys::Error::none ? Failure::none : Failure::no_memory;
}

/// This handles only a few ranks at a time, because for each the kernel has to wait until the other
/// cores have flushed their TLBs.
CoreReply Ranks::recall(Range allocation, unsigned slot) {
    constexpr unsigned batch = 8;
    for (unsigned count = 0; slot < ranks_.size(); slot++) {
        if (ranks_[slot] && ranks_[slot]->later_loans.overlaps(allocation)) {
            if (count >= batch) {
                return {.is_unfinished = true, .slot = slot};
            }
            for_each_in(slot, [&](const Member& member) {
                sys::kernel::unmap(member.process.space(), allocation);
                count++;
            });
        }
    }
    return {};
}

Failure Ranks::start(RankSpace name) {
    Place* place = find(name);
    if (!place || !(*place)->process.is_populated() || std::exchange((*place)->is_started, true)) {
        return Failure::invalid;
    }
    (*place)->process.start();
    return Failure::none;
}

Failure Ranks::stop(unsigned slot) {
    for_each_in(slot, [](const Member& member) { member.process.kill(); });
    return is_loaded(slot) ? Failure::none : Failure::invalid;
}

CoreReply Ranks::destroy(RankSpace name) {
    Place* place = find(name);
    if (!place) {
        return {Failure::invalid};
    }
    if (!(*place)->process.depopulate()) {
        return {.is_unfinished = true, .slot = name.slot};
    }
    place->reset();
    return {};
}

CoreReply Ranks::destroy(unsigned slot) {
    if (stop(slot) != Failure::none) {
        return {Failure::invalid};
    }
    auto first_left = [&] {
        return std::ranges::find_if(
            members_, [&](const Place& place) { return place && place->name.slot == slot; });
    };
    if (const Place* place = first_left(); place != members_.end()) {
        destroy((*place)->name);
    }
    if (first_left() != members_.end()) {
        return {.is_unfinished = true, .slot = slot};
    }
    ranks_[slot].reset();
    return {};
}

void Ranks::destroy_all() {
    std::ranges::for_each(members_, [](Place& place) { place.reset(); });
    ranks_.fill(std::nullopt);
}

Failure Ranks::inspect(RankSpace name, unsigned thread, InspectedThread& out) {
    const Place* place = find(name);
    return place && (*place)->process.inspect(thread, out) ? Failure::none : Failure::invalid;
}

/// A process that ends without leaving takes its rank's others with it.
CoreReply Ranks::next_ending() {
    for (Place& place : members_) {
        const sys::Ending ending =
            place && !place->is_reported ? place->process.ending() : sys::Ending{};
        if (ending.cause == sys::Cause::running) {
            continue;
        }
        place->is_reported = true;
        if (ending.cause != sys::Cause::left) {
            for_each_in(place->name.slot, [](Member& member) {
                member.process.kill();
                member.is_reported = true;
            });
        }
        return {.slot = place->name.slot, .space = place->name.number, .ending = ending};
    }
    return {};
}

bool Ranks::borrow_from(Range allocation) const {
    return std::ranges::any_of(
               members_,
               [&](const Place& place) { return place && place->image.overlaps(allocation); }) ||
           std::ranges::any_of(ranks_, [&](const std::optional<Rank>& rank) {
               return rank && std::ranges::any_of(rank->loans, [&](const Loan& loan) {
                          return loan.range.overlaps(allocation);
                      });
           });
}

} // namespace barempi::core
