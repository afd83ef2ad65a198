// A shared libmpi has a hidden copy of GCC's unwinder, so that a C program needs only libc. That
// copy learns the sizes of the registers when it first walks a stack. Until then it would abort if
// a program's callback threw an exception, with the program's own unwinder, into our frames.
#include <unwind.h>

namespace barempi::abi {
namespace {

[[gnu::constructor]] void prepare_unwinder() {
    _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
}

} // namespace
} // namespace barempi::abi
