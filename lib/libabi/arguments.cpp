#include "libabi/arguments.h"

#include "libmpi/base/error.h"

#include <string_view>

namespace barempi::abi {

void* allocate_array(size_t size) {
    void* memory = std::malloc(size);
    if (!memory) {
        mpi::abort_job(MPI_ERR_NO_MEM, "there is no memory left to translate a call's array");
    }
    return memory;
}

ShorterText::ShorterText(char* theirs, size_t room) : theirs_(theirs, theirs ? room : 0) {
    ours_[0] = untouched;
}

ShorterText::~ShorterText() {
    if (ours_[0] != untouched) {
        theirs_[std::string_view(ours_.data()).copy(theirs_.data(), theirs_.size() - 1)] = '\0';
    }
}

} // namespace barempi::abi
