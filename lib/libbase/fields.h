// Lists the fields of a struct, in the order in which libformats/codec.h writes them.
#pragma once

#include <tuple>

#define BAREMPI_FIELDS(...)                                                                        \
    auto fields() {                                                                                \
        return std::tie(__VA_ARGS__);                                                              \
    }                                                                                              \
    auto fields() const {                                                                          \
        return std::tie(__VA_ARGS__);                                                              \
    }
