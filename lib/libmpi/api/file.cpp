// Opening and closing files, and their views, sizes and pointers.
#include "libmpi/api/file.h"

#include "libmpi/comm_create/comm_dup.h"

namespace barempi::mpi::api {

io::Representations& representations() {
    static auto& all = *new io::Representations; // A program's own destructors may still use it.
    return all;
}

namespace {

void forget(MPI_File fh) {
    instance().errhandlers.release(owner_of(fh).communicator->errhandler);
    instance().files.remove(fh);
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
    const auto copy = std::make_shared<Datatype>(Layout(type), type.contents);
    copy->is_committed = true;
    return instance().datatypes.add(copy);
}

template <typename Count>
using ConversionFunction = int(void*, MPI_Datatype, Count, void*, MPI_Offset, void*);

template <typename Count>
void register_datarep(const char* datarep, ConversionFunction<Count>* read,
                      ConversionFunction<Count>* write,
                      MPI_Datarep_extent_function* dtype_file_extent_fn, void* extra_state) {
    auto conversion_of = [&](ConversionFunction<Count>* function) -> io::Conversion {
        if (!function) {
            return {};
        }
        return [=](void* userbuf, MPI_Datatype datatype, MPI_Count count, void* filebuf) {
            return std::in_range<Count>(count)
                       ? function(userbuf, datatype, static_cast<Count>(count), filebuf, 0,
                                  extra_state)
                       : MPI_ERR_VALUE_TOO_LARGE;
        };
    };
    REQUIRED(dtype_file_extent_fn);
    representations().add(&REQUIRED(datarep), conversion_of(read), conversion_of(write),
                          [=](MPI_Datatype datatype, MPI_Aint* extent) {
                              return dtype_file_extent_fn(datatype, extent, extra_state);
                          });
}

void MPI_File_open(MPI_Comm comm, const char* filename, int amode, MPI_Info info, MPI_File* fh) {
    REQUIRED(fh) = MPI_FILE_NULL;
    Communicator& parent = intracommunicator_of(comm);
    const std::string path = &REQUIRED(filename);
    check_info(info);
    const auto file = std::make_shared<File>(instance().launcher);
    file->communicator = comm_dup(parent, instance().context_ids);
    file->communicator->name = path;
    MPI_File handle = instance().files.add(file);
    file->communicator->handle = as_comm(handle);
    file->communicator->errhandler =
        instance().errhandlers.retain(instance().errhandlers.of_null_file);
    try {
        file->open(path, amode);
    } catch (...) {
        forget(handle);
        throw;
    }
    *fh = handle;
}

/// The file is gone even if this fails, though only after its handler has heard of that.
int MPI_File_close(MPI_File* fh) {
    bool is_closed = false;
    const int code = guarded(__func__, handle_at(fh), [&] {
        File& file = file_of(handle_at(fh));
        check_no_split(file);
        is_closed = true;
        file.close();
    });
    if (is_closed) {
        const ApiGuard guard(__func__, ApiGuard::is_unprofiled);
        forget(std::exchange(*fh, MPI_FILE_NULL));
    }
    return code;
}

void MPI_File_delete(const char* filename, MPI_Info info) {
    instance();
    check_info(info);
    io::HostFile::remove(&REQUIRED(filename));
}

void MPI_File_set_size(MPI_File fh, MPI_Offset size) {
    file_of(fh).resize(size, false);
}

void MPI_File_preallocate(MPI_File fh, MPI_Offset size) {
    file_of(fh).resize(size, true);
}

void MPI_File_get_size(MPI_File fh, MPI_Offset* size) {
    REQUIRED(size) = file_of(fh).size();
}

void MPI_File_get_group(MPI_File fh, MPI_Group* group) {
    REQUIRED(group) = publish_group_of(*file_of(fh).communicator);
}

void MPI_File_get_amode(MPI_File fh, int* amode) {
    REQUIRED(amode) = file_of(fh).mode();
}

/// No hint changes how a file works.
void MPI_File_set_info(MPI_File fh, MPI_Info info) {
    file_of(fh);
    check_info(info);
}

void MPI_File_get_info(MPI_File fh, MPI_Info* info_used) {
    File& file = file_of(fh);
    const std::string name = file.communicator->name.substr(0, MPI_MAX_INFO_VAL - 1);
    REQUIRED(info_used) = publish_with_memory_kinds({{"filename", name}});
}

void MPI_File_set_view(MPI_File fh, MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype,
                       const char* datarep, MPI_Info info) {
    File& file = file_of(fh);
    file.set_view(disp, [&](int64_t displacement) {
        check_info(info);
        check_no_split(file);
        return io::View(displacement, committed_datatype_of(etype), committed_datatype_of(filetype),
                        representations().named(&REQUIRED(datarep)),
                        (file.mode() & MPI_MODE_RDONLY) != 0);
    });
}

void MPI_File_get_view(MPI_File fh, MPI_Offset* disp, MPI_Datatype* etype, MPI_Datatype* filetype,
                       char* datarep) {
    File& file = file_of(fh);
    REQUIRED(disp) = file.view().displacement;
    give_text(file.view().representation->name, datarep, MPI_MAX_DATAREP_STRING - 1);
    REQUIRED(filetype);
    REQUIRED(etype) = handle_for(*file.view().etype);
    *filetype = handle_for(*file.view().filetype);
}

void MPI_File_get_type_extent(MPI_File fh, MPI_Datatype datatype, MPI_Aint* extent) {
    REQUIRED(extent) = file_of(fh).view().representation->in_file(datatype_of(datatype))->extent();
}

void MPI_Register_datarep(const char* datarep, MPI_Datarep_conversion_function* read,
                          MPI_Datarep_conversion_function* write,
                          MPI_Datarep_extent_function* measure, void* extra_state) {
    register_datarep(datarep, read, write, measure, extra_state);
}

void MPI_Register_datarep_c(const char* datarep, MPI_Datarep_conversion_function_c* read,
                            MPI_Datarep_conversion_function_c* write,
                            MPI_Datarep_extent_function* measure, void* extra_state) {
    register_datarep(datarep, read, write, measure, extra_state);
}

void MPI_File_seek(MPI_File fh, MPI_Offset offset, int whence) {
    file_of(fh).seek(offset, whence);
}

void MPI_File_seek_shared(MPI_File fh, MPI_Offset offset, int whence) {
    file_of(fh).seek_shared(offset, whence);
}

void MPI_File_get_position(MPI_File fh, MPI_Offset* offset) {
    REQUIRED(offset) = file_of(fh).position();
}

void MPI_File_get_position_shared(MPI_File fh, MPI_Offset* offset) {
    REQUIRED(offset) = file_of(fh).shared_position();
}

void MPI_File_get_byte_offset(MPI_File fh, MPI_Offset offset, MPI_Offset* disp) {
    File& file = file_of(fh);
    if (offset < 0) {
        fail(MPI_ERR_ARG, "the offset %ld is negative", offset);
    }
    REQUIRED(disp) = file.view().byte_offset(offset);
}

void MPI_File_set_atomicity(MPI_File fh, int flag) {
    file_of(fh).set_atomic(flag != 0);
}

void MPI_File_get_atomicity(MPI_File fh, int* flag) {
    REQUIRED(flag) = file_of(fh).is_atomic();
}

void MPI_File_sync(MPI_File fh) {
    file_of(fh).sync();
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/file.inc"
