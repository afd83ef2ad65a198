// Arguments between GNU Fortran and C. Fortran passes everything by address, with the lengths of
// strings at the end, and has INTEGERs where C has handles.
#pragma once

#include "libmpi/api/arguments.h"
#include "libmpi/api/fortran/lengths.h"
#include "libmpi/api/fortran_markers.h"

/// Another symbol for pmpi_name_. It is weak, so a profiling library can replace it.
#define BAREMPI_FORTRAN_ALIAS(type, symbol, name, parameters)                                      \
    extern "C" [[gnu::weak, gnu::alias("pmpi_" #name "_")]] type symbol parameters;

/// gfortran appends one underscore to a name, two with -fsecond-underscore, and none with
/// -fno-underscoring. These are all the symbols of a `routine` but pmpi_routine_.
#define BAREMPI_FORTRAN_ALIASES(type, routine, name, parameters)                                   \
    BAREMPI_FORTRAN_ALIAS(type, mpi_##routine, name, parameters)                                   \
    BAREMPI_FORTRAN_ALIAS(type, mpi_##routine##_, name, parameters)                                \
    BAREMPI_FORTRAN_ALIAS(type, mpi_##routine##__, name, parameters)                               \
    BAREMPI_FORTRAN_ALIAS(type, pmpi_##routine, name, parameters)                                  \
    BAREMPI_FORTRAN_ALIAS(type, pmpi_##routine##__, name, parameters)

/// Defines MPI_NAME and PMPI_NAME for mpif.h and the module mpi.
#define BAREMPI_FORTRAN_ONLY(type, name, parameters)                                               \
    BAREMPI_FORTRAN_ALIASES(type, name, name, parameters)                                          \
    extern "C" type pmpi_##name##_ parameters

/// The same, and for mpi_f08 too, whose handles and statuses look the same in memory.
#define BAREMPI_FORTRAN(type, name, parameters)                                                    \
    BAREMPI_FORTRAN_ALIASES(type, name##_f08, name, parameters)                                    \
    extern "C" [[gnu::alias("pmpi_" #name "_")]] type pmpi_##name##_f08_ parameters;               \
    BAREMPI_FORTRAN_ONLY(type, name, parameters)

namespace barempi::mpi::api::fortran {

template <typename Wide> Wide widen(int value) {
    return std::bit_cast<Wide>(intptr_t{value});
}

/// IERROR, which mpi_f08 lets a program leave out.
inline void give(int* ierror, int code) {
    if (ierror) {
        *ierror = code;
    }
}

enum class Way { In, InOut }; // NOLINT(readability-identifier-naming)

/// An array of handles or addresses for the time of a call.
template <typename Wide, Way Direction> class Widened {
  public:
    Widened(int* values, MPI_Count count) : values_(values, std::max<MPI_Count>(count, 0)) {
        if (values_.size() > few_.size()) {
            wide_ = (many_ = std::vector<Wide>(values_.size())).data();
        }
        std::ranges::transform(values_, wide_, widen<Wide>);
    }
    Widened(const Widened&) = delete;
    Widened& operator=(const Widened&) = delete;

    /// What has not changed may be a constant of the program's.
    ~Widened() {
        for (size_t index = 0; Direction == Way::InOut && index < values_.size(); index++) {
            if (wide_[index] != widen<Wide>(values_[index])) {
                values_[index] = static_cast<int>(std::bit_cast<intptr_t>(wide_[index]));
            }
        }
    }

    operator Wide*() const { return wide_; }

  private:
    std::span<int> values_;
    std::array<Wide, 8> few_;
    std::vector<Wide> many_;
    Wide* wide_ = few_.data();
};

[[gnu::noinline]] inline void* choice(void* buffer) {
    return BAREMPI_IS_MARKER(buffer, bottom)             ? MPI_BOTTOM
           : BAREMPI_IS_MARKER(buffer, in_place)         ? MPI_IN_PLACE
           : BAREMPI_IS_MARKER(buffer, buffer_automatic) ? MPI_BUFFER_AUTOMATIC
                                                         : buffer;
}

/// The address that MPI_BUFFER_DETACH gives. It is dropped if `place` is null.
class AddressOut {
  public:
    explicit AddressOut(void** place) : place_(place) {}
    AddressOut(const AddressOut&) = delete;
    AddressOut& operator=(const AddressOut&) = delete;
    ~AddressOut() {
        if (place_) {
            *place_ = address_ == MPI_BUFFER_AUTOMATIC ? barempi_buffer_automatic_ : address_;
        }
    }

    operator void*() { return &address_; }

  private:
    void** place_;
    void* address_ = nullptr;
};

[[gnu::noinline]] inline MPI_Status* status_of(int* status) {
    return BAREMPI_IS_MARKER(status, status_ignore) || BAREMPI_IS_MARKER(status, statuses_ignore)
               ? MPI_STATUS_IGNORE
               : reinterpret_cast<MPI_Status*>(status);
}

inline int* weights_of(int* weights) {
    return BAREMPI_IS_MARKER(weights, unweighted)      ? MPI_UNWEIGHTED
           : BAREMPI_IS_MARKER(weights, weights_empty) ? MPI_WEIGHTS_EMPTY
                                                       : weights;
}

inline std::string trimmed(const char* text, size_t size) {
    std::string_view view(text, size);
    view.remove_prefix(std::min(view.find_first_not_of(' '), size));
    return std::string(view.substr(0, view.find_last_not_of(' ') + 1));
}

/// Room for any string of C's. If the call writes one, Fortran gets it, padded with blanks.
class TextOut {
  public:
    TextOut(char* text, size_t size) : text_(text, size) { room_[0] = untouched; }
    TextOut(const TextOut&) = delete;
    TextOut& operator=(const TextOut&) = delete;
    ~TextOut() {
        if (room_[0] != untouched) {
            std::ranges::fill(text_, ' ');
            field_text(room_).copy(text_.data(), text_.size());
        }
    }

    operator char*() { return room_.data(); }

  private:
    static constexpr char untouched = '\x7f';
    std::span<char> text_;
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> room_;
};

inline void count_from_one(int* indices, int count) {
    for (int index = 0; index < count; index++) {
        indices[index] += indices[index] >= 0 ? 1 : 0;
    }
}

} // namespace barempi::mpi::api::fortran
