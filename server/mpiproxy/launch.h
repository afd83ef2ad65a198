// Brings one world's ranks on this node to the point where they can start: the job's first world,
// or one that it spawns. Every function may throw JobFailure.
#pragma once

#include "libwire/session.h"
#include "server/mpiproxy/local_ranks.h"
#include "server/mpiproxy/placement.h"

namespace barempi::proxy {

class Launch {
  public:
    Launch(Node& node, wire::Session& session, LocalRanks& ranks, wire::Exec exec,
           const Placement& placement);

    bool is_spawn() const { return exec_.world.parent != formats::ProcessId::none; }
    bool is_ready() const { return is_ready_; }

    /// Loads one slice of a program or of a rank, so that heartbeats keep going. Returns whether
    /// there is more to do without news from mpirun.
    bool step();
    void take(const wire::ImageData& message);
    void start();
    /// Destroys the ranks that this launch has loaded.
    void abandon();

  private:
    bool fetch(uint16_t index);
    bool make_room();
    void load_next();

    Node& node_;
    wire::Session& session_;
    LocalRanks& ranks_;
    wire::Exec exec_;
    std::vector<Placement::LocalRank> wanted_;
    uint32_t world_size_;
    std::vector<uint8_t> node_of_rank_;
    std::vector<Image> images_; // By program.
    size_t fetched_ = 0;        // How many of `wanted_` have their program here.
    std::vector<Rank*> loaded_;
    size_t populated_ = 0; // How many of `loaded_` have all their memory.
    bool is_ready_ = false;

    struct Fetch {
        wire::ContentHash hash;
        ImageBuilder builder;
    };
    std::optional<Fetch> fetch_;
};

} // namespace barempi::proxy
