// Opening and closing files, and their views, sizes and pointers.
#include "libmpi/bindings/files.h"

#include "libmpi/construction.h"

namespace barempi::mpi {
namespace {

void forget(MPI_File fh) {
    runtime().count_references(companion_of(fh).communicator->errhandler, -1);
    runtime().files.remove(fh);
}

void check_no_split(const File& file) {
    if (file.split) {
        fail(MPI_ERR_IO, "a split collective on the file has not been ended");
    }
}

/// The program frees a derived type that it is given.
MPI_Datatype handle_for(const Datatype& type) {
    if (type.is_predefined()) {
        return type.predefined;
    }
    const auto copy = std::make_shared<Datatype>(Layout(type), type.recipe);
    copy->is_committed = true;
    return runtime().datatypes.add(copy);
}

io::Conversion conversion_of(MPI_Datarep_conversion_function* function, void* extra_state) {
    if (!function) {
        return {};
    }
    return [=](void* userbuf, MPI_Datatype datatype, int count, void* filebuf) {
        return function(userbuf, datatype, count, filebuf, 0, extra_state);
    };
}

} // namespace
} // namespace barempi::mpi

using namespace barempi::mpi;

BAREMPI_DEFINE(int, File_open,
               (MPI_Comm comm, const char* filename, int amode, MPI_Info info, MPI_File* fh)) {
    return guarded(__func__, as_comm(MPI_FILE_NULL), [&] {
        REQUIRED(fh) = MPI_FILE_NULL;
        Communicator& parent = intracommunicator_of(comm);
        const std::string path = &REQUIRED(filename);
        check_info(info);
        const auto file = std::make_shared<File>();
        file->communicator = duplicate(parent);
        file->communicator->name = path;
        MPI_File handle = runtime().files.add(file);
        file->communicator->handle = as_comm(handle);
        runtime().count_references(file->communicator->errhandler = runtime().file_errhandler, 1);
        try {
            file->open(path, amode);
        } catch (...) {
            forget(handle);
            throw;
        }
        *fh = handle;
    });
}

/// The file is gone even if this fails, though only after its handler has heard of that.
BAREMPI_DEFINE(int, File_close, (MPI_File * fh)) {
    bool is_closed = false;
    const int code = on_file(__func__, fh ? *fh : MPI_FILE_NULL, [&](File& file) {
        check_no_split(file);
        is_closed = true;
        file.close();
    });
    if (is_closed) {
        const Visit visit(__func__, Visit::is_aside);
        forget(std::exchange(*fh, MPI_FILE_NULL));
    }
    return code;
}

BAREMPI_DEFINE(int, File_delete, (const char* filename, MPI_Info info)) {
    return guarded(__func__, as_comm(MPI_FILE_NULL), [&] {
        runtime();
        check_info(info);
        io::HostFile::remove(&REQUIRED(filename));
    });
}

BAREMPI_DEFINE(int, File_set_size, (MPI_File fh, MPI_Offset size)) {
    return on_file(__func__, fh, [&](File& file) { file.resize(size, false); });
}

BAREMPI_DEFINE(int, File_preallocate, (MPI_File fh, MPI_Offset size)) {
    return on_file(__func__, fh, [&](File& file) { file.resize(size, true); });
}

BAREMPI_DEFINE(int, File_get_size, (MPI_File fh, MPI_Offset* size)) {
    return on_file(__func__, fh, [&](File& file) { REQUIRED(size) = file.size(); });
}

BAREMPI_DEFINE(int, File_get_group, (MPI_File fh, MPI_Group* group)) {
    return on_file(__func__, fh, [&](File& file) {
        REQUIRED(group) = publish(file.communicator->local_group());
    });
}

BAREMPI_DEFINE(int, File_get_amode, (MPI_File fh, int* amode)) {
    return on_file(__func__, fh, [&](File& file) { REQUIRED(amode) = file.mode(); });
}

/// No hint changes how a file works.
BAREMPI_DEFINE(int, File_set_info, (MPI_File fh, MPI_Info info)) {
    return on_file(__func__, fh, [&](File&) { check_info(info); });
}

BAREMPI_DEFINE(int, File_get_info, (MPI_File fh, MPI_Info* info_used)) {
    return on_file(__func__, fh, [&](File& file) {
        const std::string name = file.communicator->name.substr(0, MPI_MAX_INFO_VAL - 1);
        REQUIRED(info_used) = publish(Hints{{"filename", name}});
    });
}

BAREMPI_DEFINE(int, File_set_view,
               (MPI_File fh, MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype,
                const char* datarep, MPI_Info info)) {
    return on_file(__func__, fh, [&](File& file) {
        file.set_view(disp, [&](int64_t displacement) {
            check_info(info);
            check_no_split(file);
            return io::View(displacement, committed_datatype_of(etype),
                            committed_datatype_of(filetype),
                            io::Representation::named(&REQUIRED(datarep)),
                            (file.mode() & MPI_MODE_RDONLY) != 0);
        });
    });
}

BAREMPI_DEFINE(int, File_get_view,
               (MPI_File fh, MPI_Offset* disp, MPI_Datatype* etype, MPI_Datatype* filetype,
                char* datarep)) {
    return on_file(__func__, fh, [&](File& file) {
        REQUIRED(disp) = file.view().displacement;
        give_text(file.view().representation->name, datarep, MPI_MAX_DATAREP_STRING - 1);
        REQUIRED(filetype);
        REQUIRED(etype) = handle_for(*file.view().etype);
        *filetype = handle_for(*file.view().filetype);
    });
}

BAREMPI_DEFINE(int, File_get_type_extent, (MPI_File fh, MPI_Datatype datatype, MPI_Aint* extent)) {
    return on_file(__func__, fh, [&](File& file) {
        REQUIRED(extent) = file.view().representation->in_file(datatype_of(datatype))->extent();
    });
}

BAREMPI_DEFINE(int, Register_datarep,
               (const char* datarep, MPI_Datarep_conversion_function* read_conversion_fn,
                MPI_Datarep_conversion_function* write_conversion_fn,
                MPI_Datarep_extent_function* dtype_file_extent_fn, void* extra_state)) {
    return guarded(__func__, as_comm(MPI_FILE_NULL), [&] {
        REQUIRED(dtype_file_extent_fn);
        io::register_representation(&REQUIRED(datarep),
                                    conversion_of(read_conversion_fn, extra_state),
                                    conversion_of(write_conversion_fn, extra_state),
                                    [=](MPI_Datatype datatype, MPI_Aint* extent) {
                                        return dtype_file_extent_fn(datatype, extent, extra_state);
                                    });
    });
}

BAREMPI_DEFINE(int, File_seek, (MPI_File fh, MPI_Offset offset, int whence)) {
    return on_file(__func__, fh, [&](File& file) { file.seek(offset, whence); });
}

BAREMPI_DEFINE(int, File_seek_shared, (MPI_File fh, MPI_Offset offset, int whence)) {
    return on_file(__func__, fh, [&](File& file) { file.seek_shared(offset, whence); });
}

BAREMPI_DEFINE(int, File_get_position, (MPI_File fh, MPI_Offset* offset)) {
    return on_file(__func__, fh, [&](File& file) { REQUIRED(offset) = file.position(); });
}

BAREMPI_DEFINE(int, File_get_position_shared, (MPI_File fh, MPI_Offset* offset)) {
    return on_file(__func__, fh, [&](File& file) { REQUIRED(offset) = file.shared_position(); });
}

BAREMPI_DEFINE(int, File_get_byte_offset, (MPI_File fh, MPI_Offset offset, MPI_Offset* disp)) {
    return on_file(__func__, fh, [&](File& file) {
        if (offset < 0) {
            fail(MPI_ERR_ARG, "the offset %ld is negative", offset);
        }
        REQUIRED(disp) = file.view().byte_offset(offset);
    });
}

BAREMPI_DEFINE(int, File_set_atomicity, (MPI_File fh, int flag)) {
    return on_file(__func__, fh, [&](File& file) { file.set_atomic(flag != 0); });
}

BAREMPI_DEFINE(int, File_get_atomicity, (MPI_File fh, int* flag)) {
    return on_file(__func__, fh, [&](File& file) { REQUIRED(flag) = file.is_atomic(); });
}

BAREMPI_DEFINE(int, File_sync, (MPI_File fh)) {
    return on_file(__func__, fh, [](File& file) { file.sync(); });
}
