#include "server/mpiproxy/launch.h"

#include "server/mpiproxy/environment.h"

#include <cassert>

namespace barempi::proxy {

Launch::Launch(Node& node, wire::Session& session, LocalRanks& ranks, wire::Exec exec,
               const Placement& placement)
    : node_(node), session_(session), ranks_(ranks), exec_(std::move(exec)),
      wanted_(placement.local()),
      world_size_(placement.process_count() - static_cast<uint32_t>(exec_.world.first)),
      node_of_rank_(world_size_), images_(exec_.programs.size()) {
    for (uint32_t rank = 0; rank < world_size_; rank++) {
        node_of_rank_[rank] = placement.node_of(static_cast<uint32_t>(exec_.world.first) + rank);
    }
}

/// The programs come first, since they say how much memory the ranks need.
bool Launch::step() {
    if (node_.core.is_freeing()) {
        return true;
    }
    for (; fetched_ < wanted_.size(); fetched_++) {
        const uint16_t program = wanted_[fetched_].program;
        if (exec_.programs[program].source != wire::Program::Source::host_file &&
            !images_[program]) {
            return fetch(program);
        }
    }
    if (populated_ < wanted_.size()) {
        if (!loaded_.empty() || make_room()) {
            load_next();
        }
        return true;
    }
    wire::Ready ready;
    for (const Rank* rank : loaded_) {
        ready.ranks.push_back(rank->loaded());
    }
    for (size_t index = 0; node_.settings.binds_ranks && index < wanted_.size(); index++) {
        ready.bindings.push_back({wanted_[index].cores.first, wanted_[index].cores.count});
    }
    tell(session_, ready);
    is_ready_ = true;
    return false;
}

/// Checks that the ranks fit in memory. Returns false if it has evicted cached programs, and must
/// be called again. Page tables and the like are not counted, so this never refuses ranks that
/// would fit.
bool Launch::make_room() {
    std::vector<uint64_t> footprints;
    footprints.reserve(images_.size());
    for (const Image& image : images_) {
        footprints.push_back(image ? ranks_.footprint(image) : 0);
    }
    uint64_t needed = 0;
    for (const Placement::LocalRank& rank : wanted_) {
        needed += footprints[rank.program];
    }
    const uint64_t free = node_.core.resources().free_for_ranks();
    if (needed > free && !node_.cache.evict_unused()) {
        const size_t count = wanted_.size();
        throw too_large(std::to_string(count) + (count == 1 ? " rank" : " ranks"), needed, free);
    }
    return needed <= free;
}

void Launch::load_next() {
    if (loaded_.size() == populated_) {
        Placement::LocalRank& next = wanted_[populated_];
        wire::World world = exec_.world;
        world.program = next.program;
        if (is_spawn()) {
            next.cores = ranks_.emptiest_cores(exec_.cores_per_rank);
        }
        wire::Program program = exec_.programs[next.program];
        add_place_variables(program, {next.rank - static_cast<uint32_t>(world.first), world_size_,
                                      populated_, wanted_.size()});
        loaded_.push_back(
            &ranks_.add({next.rank, world_size_, next.cores, program, images_[next.program], world,
                         formats::ProcessId{next.rank} == exec_.input_rank, node_of_rank_}));
    }
    populated_ += loaded_.back()->populate() ? 1 : 0;
}

bool Launch::fetch(uint16_t index) {
    const wire::Program& program = exec_.programs[index];
    const bool upload = program.source == wire::Program::Source::upload;
    if (!fetch_) {
        const wire::ContentHash hash = upload ? program.hash : hash_of_name(program.path);
        images_[index] = node_.cache.find(hash);
        if (images_[index]) {
            return true;
        }
        if (upload) {
            fetch_.emplace(Fetch{hash, ImageBuilder(node_.cache, program.size)});
            tell(session_, wire::Need{index});
        } else {
            fetch_.emplace(
                Fetch{hash, ImageBuilder(node_.cache, node_.program_frame(program.path))});
        }
    }
    if (fetch_->builder.needs_input()) {
        return false;
    }
    images_[index] = fetch_->builder.step();
    if (images_[index]) {
        node_.cache.add(fetch_->hash, images_[index]);
        fetch_.reset();
    }
    return true;
}

void Launch::take(const wire::ImageData& message) {
    if (!fetch_ || fetch_->builder.has_whole_frame()) {
        throw JobFailure(Reason::other, "mpirun sent a program that was not asked for");
    }
    fetch_->builder.add(message.data);
}

void Launch::start() {
    if (!is_ready_) {
        throw JobFailure(Reason::other, "mpirun started a job that was not ready");
    }
    assert(populated_ == loaded_.size()); // No rank may run before it has all its memory.
    for (const Rank* rank : loaded_) {
        node_.core.start(rank->slot());
    }
}

void Launch::abandon() {
    for (Rank* rank : std::exchange(loaded_, {})) {
        ranks_.remove(*rank);
    }
}

} // namespace barempi::proxy
