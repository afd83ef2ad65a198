// A file view: which bytes of the file a rank sees. A position counts etypes within the view.
#pragma once

#include "libmpi/io/host_file.h"
#include "libmpi/io/representation.h"

namespace barempi::mpi::io {

class View {
  public:
    /// Throws for types that the standard does not allow.
    View(int64_t displacement, const Datatype& etype, const Datatype& filetype,
         const Representation& representation, bool is_read_only);

    /// Throws unless `size` bytes of the file are whole etypes.
    int64_t etypes_in(int64_t size) const;
    /// Where `size` bytes from a position on lie.
    std::vector<FilePiece> pieces(int64_t position, int64_t size) const;
    int64_t byte_offset(int64_t position) const;
    /// The first position that is not in a file of that size.
    int64_t end_of(int64_t file_size) const;

    int64_t displacement;
    DatatypePointer etype;
    DatatypePointer filetype;
    const Representation* representation;

  private:
    // The filetype as it lies in the file.
    std::vector<FilePiece> blocks_;
    std::vector<int64_t> starts_; // How many bytes come before each block.
    int64_t tile_size_;
    int64_t tile_extent_;
    int64_t etype_size_;
};

} // namespace barempi::mpi::io
