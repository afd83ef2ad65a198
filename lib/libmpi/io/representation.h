// How data looks in a file: as in memory, as external32, or as the program has registered.
#pragma once

#include "libmpi/datatype/datatype.h"

#include <map>

namespace barempi::mpi::io {

/// A buffer as the program names it.
struct Elements {
    void* base;
    size_t count;
    MPI_Datatype handle;
    const Datatype& type;
};

struct Representation {
    using Convert = std::function<void(const Elements& elements, std::byte* in_file)>;

    static const Representation& native();

    /// The type as it lies in a file. Displacements that count in elements scale with those.
    DatatypePointer in_file(const Datatype& type) const;

    std::string name;
    /// Of a basic type. Empty if it is as in memory.
    std::function<int64_t(const Datatype&)> size_of{};
    /// Each is empty if the bytes only have to be copied.
    Convert read{}, write{};
};

/// A program's function, in either language. It returns an error code.
using Conversion = std::function<int(void* userbuf, MPI_Datatype, MPI_Count count, void* filebuf)>;

/// The three of the standard, and those that the program has registered.
class Representations {
  public:
    Representations();

    /// Throws for an unknown name.
    const Representation& named(const std::string& name) const;
    /// For MPI_Register_datarep. It throws if the name is taken.
    void add(const std::string& name, const Conversion& read, const Conversion& write,
             const std::function<int(MPI_Datatype, MPI_Aint*)>& measure);

  private:
    void insert(const Representation& representation);

    std::map<std::string, Representation> by_name_;
};

} // namespace barempi::mpi::io
