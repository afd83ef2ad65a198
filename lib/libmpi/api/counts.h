// Counts are 64 bits wide inside the library. These stand for a program's counts of either width.
#pragma once

#include "libmpi/base/error.h"

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace barempi::mpi::api {

/// An array of counts or of displacements. Reading throws if it is a null pointer.
class Counts {
  public:
    Counts() = default;
    Counts(const int* values, const char* name) : narrow_(values), name_(name) {}
    Counts(const MPI_Count* values, const char* name) : wide_(values), name_(name) {}

    MPI_Count operator[](size_t index) const {
        if (!narrow_ && !wide_) [[unlikely]] {
            fail(MPI_ERR_ARG, "%s is a null pointer", name_);
        }
        return narrow_ ? narrow_[index] : wide_[index];
    }

    std::vector<MPI_Count> first(int64_t length) const {
        if (length < 0) {
            fail(MPI_ERR_ARG, "the length of %s, %ld, is negative", name_, length);
        }
        std::vector<MPI_Count> values(length);
        for (size_t index = 0; index < values.size(); index++) {
            values[index] = (*this)[index];
        }
        return values;
    }

  private:
    const int* narrow_ = nullptr;
    const MPI_Count* wide_ = nullptr;
    const char* name_ = "";
};

/// A count that the call writes. Using it throws if it is a null pointer.
class CountRef {
  public:
    CountRef(int* place, const char* name) : narrow_(place), name_(name) {}
    CountRef(MPI_Count* place, const char* name = "the count") : wide_(place), name_(name) {}

    MPI_Count get() const { return (narrow_ ? Counts(narrow_, name_) : Counts(wide_, name_))[0]; }

    /// A value that does not fit becomes MPI_UNDEFINED.
    void set(MPI_Count value) const {
        check();
        if (wide_) {
            *wide_ = value;
        } else {
            *narrow_ = std::in_range<int>(value) ? static_cast<int>(value) : MPI_UNDEFINED;
        }
    }

    void check() const {
        if (!narrow_ && !wide_) [[unlikely]] {
            fail(MPI_ERR_ARG, "%s is a null pointer", name_);
        }
    }

  private:
    int* narrow_ = nullptr;
    MPI_Count* wide_ = nullptr;
    const char* name_;
};

} // namespace barempi::mpi::api
