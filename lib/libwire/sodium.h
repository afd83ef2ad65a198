// libsodium, for the files of libwire that use it.
#pragma once

#include "libbase/bytes.h"

#include <sodium.h>

namespace barempi::wire {

inline const unsigned char* raw(Bytes bytes) {
    return reinterpret_cast<const unsigned char*>(bytes.data());
}

inline unsigned char* raw(MutableBytes bytes) {
    return reinterpret_cast<unsigned char*>(bytes.data());
}

} // namespace barempi::wire
