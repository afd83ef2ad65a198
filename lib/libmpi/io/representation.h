// How data looks in a file: as in memory, as external32, or as the program has registered.
#pragma once

#include "libmpi/datatypes/datatype.h"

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

    /// Throws for an unknown name.
    static const Representation& named(const std::string& name);
    /// Throws if the name is taken.
    static void add(Representation representation);

    /// The type as it lies in a file. Displacements that count in elements scale with those.
    DatatypePointer in_file(const Datatype& type) const;

    std::string name;
    /// Of a basic type. Empty if it is as in memory.
    std::function<int64_t(const Datatype&)> size_of{};
    /// Each is empty if the bytes only have to be copied.
    Convert read{}, write{};
};

/// For MPI_Register_datarep, in either language. The program's functions return error codes.
using Conversion = std::function<int(void* userbuf, MPI_Datatype, int count, void* filebuf)>;
void register_representation(const std::string& name, const Conversion& read,
                             const Conversion& write,
                             const std::function<int(MPI_Datatype, MPI_Aint*)>& measure);

} // namespace barempi::mpi::io
