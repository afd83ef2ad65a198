// A prefix for lines or a name for files, with MPICH's placeholders, such as "out.%r".
#pragma once

#include <cstdint>
#include <string>

namespace barempi::host {

/// The process that some output comes from.
struct OutputSource {
    uint32_t rank = 0;  ///< In its world.
    uint32_t world = 0; ///< 0, or the number of its spawn.
    uint32_t world_size = 1;
    uint16_t node = 0;
    std::string node_name{};
};

class OutputPattern {
  public:
    /// Throws a Problem unless each `%` is followed by another, or by one of `letters`.
    OutputPattern(std::string text, std::string_view letters);

    /// %r is the rank, %g its world, %p its node's number, %h its node's name, and %t `seconds`.
    std::string expand(const OutputSource& source, int64_t seconds = 0) const;

  private:
    std::string text_;
};

} // namespace barempi::host
