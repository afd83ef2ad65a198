#include "libabi/results.h"

#include <mutex>
#include <set>

namespace barempi::abi {

const int* lasting_copy(int value) {
    static std::mutex lock;
    static auto& values = *new std::set<int>; // A program's own destructors may still read them.
    const std::lock_guard holding(lock);
    return &*values.insert(value).first;
}

} // namespace barempi::abi
