// Answers the file requests of a classic job, which has no mpirun. Its only files are the libraries
// of the boot image, which the dynamic linker finds by their names in whatever folder it tries.
#pragma once

#include "server/mpiproxy/rank.h"

namespace barempi::proxy {

class ImageLibraries {
  public:
    explicit ImageLibraries(Node& node) : node_(node) {}

    /// Returns false if the request has to be made again, since a library is being decompressed.
    /// Throws JobFailure.
    bool answer(Rank& rank, uint32_t caller, Bytes bytes);

  private:
    Image image_of(size_t index);

    Node& node_;
    std::map<size_t, Image> images_; // By their place among the libraries.
    std::map<size_t, ImageBuilder> builders_;
};

} // namespace barempi::proxy
