#include "server/mpiproxy/launch.h"

namespace barempi::proxy {

Launch::Launch(Node& node, wire::Session& session, Crew& crew, wire::Exec exec,
               const Placement& placement)
    : node_(node), session_(session), crew_(crew), exec_(std::move(exec)),
      wanted_(placement.local()),
      world_size_(placement.process_count() - static_cast<uint32_t>(exec_.world.first)),
      images_(exec_.programs.size()) {}

bool Launch::step() {
    if (loaded_.size() == wanted_.size()) {
        wire::Ready ready;
        for (const Rank* rank : loaded_) {
            ready.ranks.push_back(rank->loaded());
        }
        tell(session_, ready);
        is_ready_ = true;
        return false;
    }
    const Placement::LocalRank& next = wanted_[loaded_.size()];
    const wire::Program& program = exec_.programs[next.program];
    if (program.source != wire::Program::Source::host_file && !images_[next.program]) {
        return fetch(next.program);
    }
    wire::World world = exec_.world;
    world.program = next.program;
    const channel::Cores cores =
        is_spawn() ? crew_.emptiest_cores(exec_.cores_per_rank) : next.cores;
    loaded_.push_back(
        &crew_.add({next.rank, world_size_, cores, program, images_[next.program], world}));
    return true;
}

bool Launch::fetch(uint16_t index) {
    constexpr size_t slice = 64 * kib;
    const wire::Program& program = exec_.programs[index];
    const bool upload = program.source == wire::Program::Source::upload;
    if (!fetch_) {
        const wire::ContentHash hash = upload ? program.hash : hash_of_name(program.path);
        images_[index] = node_.cache.find(hash);
        if (images_[index]) {
            return true;
        }
        const Bytes frame = upload ? Bytes{} : node_.program_frame(program.path);
        const uint64_t size = upload ? program.size : ImageBuilder::content_size(frame);
        fetch_.emplace(Fetch{index, hash, ImageBuilder(node_.cache, size), frame});
        if (upload) {
            tell(session_, wire::Need{index});
        }
    }
    if (!upload) {
        const Bytes piece = fetch_->frame.first(std::min(slice, fetch_->frame.size()));
        if (piece.empty()) {
            throw JobFailure(Reason::bad_program, "its LZ4 frame is cut short");
        }
        fetch_->frame = fetch_->frame.subspan(piece.size());
        add_to_image(piece);
    }
    return !upload;
}

void Launch::add_to_image(Bytes piece) {
    if (Image image = fetch_->builder.add(piece)) {
        images_[fetch_->program] = image;
        node_.cache.add(fetch_->hash, image);
        fetch_.reset();
    }
}

void Launch::take(const wire::ImageData& message) {
    if (!fetch_) {
        throw JobFailure(Reason::other, "mpirun sent a program that was not asked for");
    }
    add_to_image(message.data);
}

void Launch::start() {
    if (!is_ready_) {
        throw JobFailure(Reason::other, "mpirun started a job that was not ready");
    }
    for (const Rank* rank : loaded_) {
        node_.core.start(rank->slot());
    }
}

void Launch::abandon() {
    for (Rank* rank : std::exchange(loaded_, {})) {
        crew_.remove(*rank);
    }
}

} // namespace barempi::proxy
