// Reading and writing files. The call that begins an access also does all its work. A non-blocking
// collective one may not wait for other ranks, so there each moves its own data.
#include "libmpi/bindings/files.h"
#include "libmpi/bindings/messages.h"

namespace barempi::mpi {
namespace {

using io::Access;
using io::Pointer;

class Finished final : public Task {
  public:
    explicit Finished(size_t size) : size_(size) {}

    void report(const Request& /*request*/, MPI_Status* status) override {
        set_status(status, empty_envelope, size_);
    }

  private:
    size_t size_;
};

struct Call {
    const char* function;
    MPI_File fh;
    Access access;
    const void* buf;
    int count;
    MPI_Datatype datatype;

    int block(MPI_Status* status) const {
        return on_file(function, fh,
                       [&](File& file) { set_status(status, empty_envelope, transfer(file)); });
    }

    int start(MPI_Request* request) const {
        return on_file(function, fh, [&](File& file) {
            REQUIRED(request) = MPI_REQUEST_NULL;
            auto& operation = new_request(std::make_unique<Finished>(transfer(file)), as_comm(fh));
            operation.request.complete = true;
            *request = operation.handle();
        });
    }

    int begin(std::string_view name) const {
        return on_file(function, fh, [&](File& file) {
            if (file.split) {
                fail(MPI_ERR_IO, "another split collective on the file has not been ended");
            }
            file.split = {name, transfer(file)};
        });
    }

    size_t transfer(File& file) const {
        const Buffer buffer = buffer_of(buf, count, datatype);
        const Datatype& type = datatype_of(count == 0 ? MPI_BYTE : datatype);
        return file.transfer(
            access, {const_cast<void*>(buf), static_cast<size_t>(count), datatype, type}, buffer);
    }
};

int end(const char* function, MPI_File fh, std::string_view name, MPI_Status* status) {
    return on_file(function, fh, [&](File& file) {
        if (!file.split || file.split->name != name) {
            fail(MPI_ERR_IO, "no such split collective has been begun on the file");
        }
        set_status(status, empty_envelope, file.split->size);
        file.split.reset();
    });
}

} // namespace
} // namespace barempi::mpi

using namespace barempi::mpi;

// NOLINTBEGIN(bugprone-macro-parentheses): `Data` is a type.
#define PARAMETERS(Data, ...)                                                                      \
    MPI_File fh, __VA_ARGS__ __VA_OPT__(, ) Data buf, int count, MPI_Datatype datatype
#define CALL(Data, pointer, is_collective, offset)                                                 \
    Call {                                                                                         \
        __func__, fh,                                                                              \
            {std::is_same_v<Data, const void*>, Pointer::pointer, is_collective, offset}, buf,     \
            count, datatype                                                                        \
    }

// `...` is the parameter for the offset, if there is one.
#define BLOCKING(name, Data, pointer, is_collective, offset, ...)                                  \
    BAREMPI_DEFINE(int, File_##name, (PARAMETERS(Data, __VA_ARGS__), MPI_Status * status)) {       \
        return CALL(Data, pointer, is_collective, offset).block(status);                           \
    }
#define BOTH(name, Data, pointer, is_collective, offset, ...)                                      \
    BLOCKING(name, Data, pointer, is_collective, offset, __VA_ARGS__)                              \
    BAREMPI_DEFINE(int, File_i##name, (PARAMETERS(Data, __VA_ARGS__), MPI_Request * request)) {    \
        return CALL(Data, pointer, false, offset).start(request);                                  \
    }
#define SPLIT(name, Data, pointer, offset, ...)                                                    \
    BAREMPI_DEFINE(int, File_##name##_begin, (PARAMETERS(Data, __VA_ARGS__))) {                    \
        return CALL(Data, pointer, true, offset).begin(#name);                                     \
    }                                                                                              \
    BAREMPI_DEFINE(int, File_##name##_end, (MPI_File fh, Data, MPI_Status * status)) {             \
        return end(__func__, fh, #name, status);                                                   \
    }
#define DIRECTION(verb, Data)                                                                      \
    BOTH(verb##_at, Data, given, false, offset, MPI_Offset offset)                                 \
    BOTH(verb##_at_all, Data, given, true, offset, MPI_Offset offset)                              \
    SPLIT(verb##_at_all, Data, given, offset, MPI_Offset offset)                                   \
    BOTH(verb, Data, individual, false, 0)                                                         \
    BOTH(verb##_all, Data, individual, true, 0)                                                    \
    SPLIT(verb##_all, Data, individual, 0)                                                         \
    BOTH(verb##_shared, Data, shared, false, 0)                                                    \
    BLOCKING(verb##_ordered, Data, ordered, true, 0)                                               \
    SPLIT(verb##_ordered, Data, ordered, 0)
// NOLINTEND(bugprone-macro-parentheses)
DIRECTION(read, void*)
DIRECTION(write, const void*)
