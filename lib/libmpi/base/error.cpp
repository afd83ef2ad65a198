#include "libmpi/base/error.h"

#include "libmpi/base/attachment.h"
#include "libmpi/base/native_crash.h"
#include "libplatform/platform.h"

#include <cstdarg>
#include <cstdio>
#include <stdexcept>
#include <unistd.h>

namespace barempi::mpi {

void fail(int code, const char* format, ...) {
    Error error{code, {}};
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(error.text.data(), error.text.size(), format, arguments);
    va_end(arguments);
    throw error; // NOLINT(misc-throw-by-value-catch-by-reference)
}

void abort_job(int code, const char* reason) {
    std::fflush(nullptr);
    const Attachment& attachment = Attachment::get();
    channel::RankState& state = attachment.block().state;
    state.phase = formats::Phase::aborted;
    state.code = code;
    std::snprintf(state.abort_reason.data(), state.abort_reason.size(), "%s", reason);
    if (attachment.info().is_alone) {
        std::fprintf(stderr, "BareMPI: aborted with code %d%s%s\n", code, *reason ? ": " : "",
                     reason);
    } else if (*reason && !sys::on_node()) {
        hold_for_backtrace(attachment);
    }
    _exit(code % 256 == 0 ? 1 : code);
}

Error current_error() {
    try {
        throw;
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        return {MPI_ERR_NO_MEM, {"there is not enough memory"}};
    } catch (const std::length_error&) {
        return {MPI_ERR_NO_MEM, {"there is not enough memory"}};
    }
}

const char* describe_error(int code) {
    if (code >= MPI_T_ERR_CANNOT_INIT && code <= MPI_T_ERR_PVAR_NO_ATOMIC) {
        return "error in the tool interface";
    }
    static constexpr std::array<const char*, MPI_ERR_ABI + 1> meanings{
        "no error",
        "invalid buffer",
        "invalid count",
        "invalid datatype",
        "invalid tag",
        "invalid communicator",
        "invalid rank",
        "invalid request",
        "invalid root",
        "invalid group",
        "invalid operation",
        "invalid topology",
        "invalid dimensions",
        "invalid argument",
        "unknown error",
        "message truncated",
        "other error",
        "internal error",
        "request pending",
        "error in a status",
        "permission denied",
        "invalid access mode",
        "invalid assertion",
        "invalid file name",
        "invalid base address",
        "data conversion failed",
        "invalid displacement",
        "data representation already defined",
        "file exists",
        "file in use",
        "invalid file handle",
        "info key too long",
        "no such info key",
        "info value too long",
        "invalid info object",
        "input/output error",
        "invalid attribute key",
        "invalid lock type",
        "no such service",
        "out of memory",
        "arguments differ between processes",
        "no space left",
        "no such file",
        "invalid port name",
        "quota exceeded",
        "read-only file",
        "memory cannot be attached",
        "conflicting accesses to a window",
        "access outside the window",
        "memory cannot be shared",
        "wrong synchronization of a window",
        "invalid service name",
        "invalid size",
        "processes cannot be started",
        "unsupported data representation",
        "unsupported operation",
        "invalid window",
        "wrong kind of window",
        "a process has aborted",
        "value too large",
        "invalid session",
        "invalid error handler",
        "ABI mismatch"};
    return code >= 0 && code <= MPI_ERR_ABI ? meanings[code] : nullptr;
}

} // namespace barempi::mpi
