// The address spaces of one rank: what each has mapped, and which of them a report should show.
#pragma once

#include "libformats/files.h"
#include "libformats/processes.h"
#include "server/mpiproxy/node.h"

#include <set>

namespace barempi::proxy {

class RankSpaces {
  public:
    /// A program that `execve` has found in the node's cache.
    struct Program {
        Image image;
        std::string path;
    };

    RankSpaces(Node& node, unsigned slot, uint64_t stack_size, bool overcommits)
        : node_(node), slot_(slot), stack_size_(stack_size), overcommits_(overcommits) {}

    /// Returns the reply, or nothing for a request that liblinux would not have made.
    std::optional<int64_t> serve(const formats::ProcessRequest& request, Bytes strings,
                                 const Program& program);
    /// Takes note of a space that has stopped, and frees one that has left.
    void end(uint32_t space, const sys::Ending& ending);

    /// Maps a slice of a cached file into a space. The rank then keeps the file in memory.
    bool borrow(uint32_t space, const Image& file, const formats::FileMapping& slice);
    /// Takes note of a whole mapping of a file, for backtraces.
    void note_mapping(uint32_t space, const formats::FileMapping& mapping, const std::string& path);

    /// Those of the space that has ended the rank, or else of the one that uses MPI.
    std::vector<formats::ThreadView> threads() const;

  private:
    struct Space {
        std::string program{}; // Empty for the one that the rank began with.
        std::vector<formats::CodeMapping> libraries{}; // In ascending order.
        bool replaces_parent = false;
    };

    int64_t load(const formats::ProcessRequest& request, const Program& program);
    int64_t begin(core::Failure failure, uint32_t child, Space space);
    int64_t populate(uint32_t child);

    Node& node_;
    unsigned slot_;
    uint64_t stack_size_;
    bool overcommits_;
    std::map<uint32_t, Space> spaces_{{0, {}}};
    uint32_t shown_ = 0;
    std::map<uint32_t, std::vector<std::byte>>
        strings_; // For the spaces that are about to be loaded.
    std::set<Image> borrowed_;
};

} // namespace barempi::proxy
