// Reading and writing files. The call that begins an access also does all its work. A non-blocking
// collective one may not wait for other ranks, so there each moves its own data.
#include "libmpi/api/file.h"
#include "libmpi/pt2pt/status.h"

namespace barempi::mpi::api {
namespace {

using io::Access;
using io::Pointer;

/// For a request that is complete from its start.
class Finished final : public RequestOps {
  public:
    explicit Finished(size_t size) : size_(size) {}

    void report(const Request& /*request*/, MPI_Status* status) override {
        set_status(status, empty_envelope, size_);
    }

  private:
    size_t size_;
};

Access reads(Pointer pointer, MPI_Offset offset = 0) {
    return {.writes = false, .pointer = pointer, .is_collective = false, .offset = offset};
}

Access writes(Pointer pointer, MPI_Offset offset = 0) {
    return {.writes = true, .pointer = pointer, .is_collective = false, .offset = offset};
}

Access collective(Access access) {
    access.is_collective = true;
    return access;
}

struct Call {
    MPI_File fh;
    Access access;
    const void* buf;
    MPI_Count count;
    MPI_Datatype datatype;

    void block(MPI_Status* status) const {
        set_status(status, empty_envelope, transfer(file_of(fh)));
    }

    void start(MPI_Request* request) const {
        File& file = file_of(fh);
        REQUIRED(request) = MPI_REQUEST_NULL;
        auto& entry =
            instance().requests.add(std::make_unique<Finished>(transfer(file)), as_comm(fh));
        entry.complete = true;
        *request = entry.handle();
    }

    void begin_split(std::string_view name) const {
        File& file = file_of(fh);
        if (file.split) {
            fail(MPI_ERR_IO, "another split collective on the file has not been ended");
        }
        file.split = {name, transfer(file)};
    }

    size_t transfer(File& file) const {
        const Buffer buffer = buffer_of(buf, count, datatype);
        const Datatype& type = datatype_of(count == 0 ? MPI_BYTE : datatype);
        return file.transfer(
            access, {const_cast<void*>(buf), static_cast<size_t>(count), datatype, type}, buffer);
    }
};

void end_split(MPI_File fh, std::string_view name, MPI_Status* status) {
    File& file = file_of(fh);
    if (!file.split || file.split->name != name) {
        fail(MPI_ERR_IO, "no such split collective has been begun on the file");
    }
    set_status(status, empty_envelope, file.split->size);
    file.split.reset();
}

void MPI_File_read(MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Status* status) {
    Call{fh, reads(Pointer::individual), buf, count, datatype}.block(status);
}

void MPI_File_iread(MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype,
                    MPI_Request* request) {
    Call{fh, reads(Pointer::individual), buf, count, datatype}.start(request);
}

void MPI_File_read_all(MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype,
                       MPI_Status* status) {
    Call{fh, collective(reads(Pointer::individual)), buf, count, datatype}.block(status);
}

void MPI_File_iread_all(MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype,
                        MPI_Request* request) {
    Call{fh, reads(Pointer::individual), buf, count, datatype}.start(request);
}

void MPI_File_read_at(MPI_File fh, MPI_Offset offset, void* buf, MPI_Count count,
                      MPI_Datatype datatype, MPI_Status* status) {
    Call{fh, reads(Pointer::given, offset), buf, count, datatype}.block(status);
}

void MPI_File_iread_at(MPI_File fh, MPI_Offset offset, void* buf, MPI_Count count,
                       MPI_Datatype datatype, MPI_Request* request) {
    Call{fh, reads(Pointer::given, offset), buf, count, datatype}.start(request);
}

void MPI_File_read_at_all(MPI_File fh, MPI_Offset offset, void* buf, MPI_Count count,
                          MPI_Datatype datatype, MPI_Status* status) {
    Call{fh, collective(reads(Pointer::given, offset)), buf, count, datatype}.block(status);
}

void MPI_File_iread_at_all(MPI_File fh, MPI_Offset offset, void* buf, MPI_Count count,
                           MPI_Datatype datatype, MPI_Request* request) {
    Call{fh, reads(Pointer::given, offset), buf, count, datatype}.start(request);
}

void MPI_File_read_shared(MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype,
                          MPI_Status* status) {
    Call{fh, reads(Pointer::shared), buf, count, datatype}.block(status);
}

void MPI_File_iread_shared(MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype,
                           MPI_Request* request) {
    Call{fh, reads(Pointer::shared), buf, count, datatype}.start(request);
}

void MPI_File_read_ordered(MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype,
                           MPI_Status* status) {
    Call{fh, collective(reads(Pointer::ordered)), buf, count, datatype}.block(status);
}

void MPI_File_read_all_begin(MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype) {
    Call{fh, collective(reads(Pointer::individual)), buf, count, datatype}.begin_split("read_all");
}

void MPI_File_read_all_end(MPI_File fh, void* /*buf*/, MPI_Status* status) {
    end_split(fh, "read_all", status);
}

void MPI_File_read_at_all_begin(MPI_File fh, MPI_Offset offset, void* buf, MPI_Count count,
                                MPI_Datatype datatype) {
    Call{fh, collective(reads(Pointer::given, offset)), buf, count, datatype}.begin_split(
        "read_at_all");
}

void MPI_File_read_at_all_end(MPI_File fh, void* /*buf*/, MPI_Status* status) {
    end_split(fh, "read_at_all", status);
}

void MPI_File_read_ordered_begin(MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype) {
    Call{fh, collective(reads(Pointer::ordered)), buf, count, datatype}.begin_split("read_ordered");
}

void MPI_File_read_ordered_end(MPI_File fh, void* /*buf*/, MPI_Status* status) {
    end_split(fh, "read_ordered", status);
}

void MPI_File_write(MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype,
                    MPI_Status* status) {
    Call{fh, writes(Pointer::individual), buf, count, datatype}.block(status);
}

void MPI_File_iwrite(MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype,
                     MPI_Request* request) {
    Call{fh, writes(Pointer::individual), buf, count, datatype}.start(request);
}

void MPI_File_write_all(MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype,
                        MPI_Status* status) {
    Call{fh, collective(writes(Pointer::individual)), buf, count, datatype}.block(status);
}

void MPI_File_iwrite_all(MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype,
                         MPI_Request* request) {
    Call{fh, writes(Pointer::individual), buf, count, datatype}.start(request);
}

void MPI_File_write_at(MPI_File fh, MPI_Offset offset, const void* buf, MPI_Count count,
                       MPI_Datatype datatype, MPI_Status* status) {
    Call{fh, writes(Pointer::given, offset), buf, count, datatype}.block(status);
}

void MPI_File_iwrite_at(MPI_File fh, MPI_Offset offset, const void* buf, MPI_Count count,
                        MPI_Datatype datatype, MPI_Request* request) {
    Call{fh, writes(Pointer::given, offset), buf, count, datatype}.start(request);
}

void MPI_File_write_at_all(MPI_File fh, MPI_Offset offset, const void* buf, MPI_Count count,
                           MPI_Datatype datatype, MPI_Status* status) {
    Call{fh, collective(writes(Pointer::given, offset)), buf, count, datatype}.block(status);
}

void MPI_File_iwrite_at_all(MPI_File fh, MPI_Offset offset, const void* buf, MPI_Count count,
                            MPI_Datatype datatype, MPI_Request* request) {
    Call{fh, writes(Pointer::given, offset), buf, count, datatype}.start(request);
}

void MPI_File_write_shared(MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype,
                           MPI_Status* status) {
    Call{fh, writes(Pointer::shared), buf, count, datatype}.block(status);
}

void MPI_File_iwrite_shared(MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype,
                            MPI_Request* request) {
    Call{fh, writes(Pointer::shared), buf, count, datatype}.start(request);
}

void MPI_File_write_ordered(MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype,
                            MPI_Status* status) {
    Call{fh, collective(writes(Pointer::ordered)), buf, count, datatype}.block(status);
}

void MPI_File_write_all_begin(MPI_File fh, const void* buf, MPI_Count count,
                              MPI_Datatype datatype) {
    Call{fh, collective(writes(Pointer::individual)), buf, count, datatype}.begin_split(
        "write_all");
}

void MPI_File_write_all_end(MPI_File fh, const void* /*buf*/, MPI_Status* status) {
    end_split(fh, "write_all", status);
}

void MPI_File_write_at_all_begin(MPI_File fh, MPI_Offset offset, const void* buf, MPI_Count count,
                                 MPI_Datatype datatype) {
    Call{fh, collective(writes(Pointer::given, offset)), buf, count, datatype}.begin_split(
        "write_at_all");
}

void MPI_File_write_at_all_end(MPI_File fh, const void* /*buf*/, MPI_Status* status) {
    end_split(fh, "write_at_all", status);
}

void MPI_File_write_ordered_begin(MPI_File fh, const void* buf, MPI_Count count,
                                  MPI_Datatype datatype) {
    Call{fh, collective(writes(Pointer::ordered)), buf, count, datatype}.begin_split(
        "write_ordered");
}

void MPI_File_write_ordered_end(MPI_File fh, const void* /*buf*/, MPI_Status* status) {
    end_split(fh, "write_ordered", status);
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/file_access.inc"
