// Serves a job's cached files (libformats/files.h) from the node's images. A file that the node
// lacks is fetched whole, once. Reads are copied from it, and mappings share its pages.
#pragma once

#include "server/mpiproxy/local_ranks.h"

namespace barempi::proxy {

class FileCache {
  public:
    FileCache(Node& node, wire::Session& session, LocalRanks& ranks)
        : node_(node), session_(session), ranks_(ranks) {}

    void add(const wire::CachedFile& file) { files_.try_emplace(file.number, File{file}); }
    /// Returns false if the caller has to send the request to mpirun.
    bool take(const wire::HostCall& call);
    void take(const wire::FileData& message);
    /// Its image is null unless the node has the file now.
    RankSpaces::Program program(int32_t number);
    /// Does a bounded amount of work, and returns whether more can be done now.
    bool step();

  private:
    struct File {
        wire::CachedFile facts;
        /// This finds an image that ranks have mapped, even after its eviction.
        std::weak_ptr<const core::SharedMemory> image{};
        bool is_left_out = false; ///< It could not be had, so mpirun does its reads.
    };

    /// A read or a mapping that waits for its turn, or for its file.
    struct Access {
        uint32_t process, caller;
        formats::FileRequest request;
        formats::FileMapping mapping{};
        uint64_t mapped = 0;
    };

    struct Fetch {
        File* file;
        std::optional<ImageBuilder> builder; ///< Without it, the rest of the frame is dropped.
        bool has_all_data = false;
    };

    Image image_of(File& file);
    bool serve(Access& access);
    bool map_slice(Access& access, const File& file, const Image& image);
    void start_fetch(File& file);
    bool take_from_boot_image(File& file);
    bool advance_fetch();
    void answer(const Access& access, int64_t result, Bytes data = {});

    Node& node_;
    wire::Session& session_;
    LocalRanks& ranks_;
    std::map<int32_t, File> files_;
    std::list<Access> waiting_;
    std::optional<Fetch> fetch_;
    Image fetched_; // The newest image stays until all who waited for it have been served.
    bool has_work_ = false;
};

} // namespace barempi::proxy
