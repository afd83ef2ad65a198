// Arguments that a program passes by address. Each of these objects holds our form of one for the
// time of a call, and gives back what the call has written. A null pointer stays one, so that the
// call itself reports it.
#pragma once

#include "libabi/numbers.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <type_traits>

namespace barempi::abi {

enum class Way { in, out, inout };

template <typename Codec, Way Direction> struct Element {
    using Ours = typename Codec::Ours;
    using Theirs = typename Codec::Theirs;

    /// A result begins as a value that no call gives.
    static Ours load(const Theirs& theirs) {
        if constexpr (Direction == Way::out) {
            return blank();
        } else {
            return Codec::to_ours(theirs);
        }
    }

    /// What has not changed may be a constant of the program's, and is not written.
    static void store(const Ours& ours, Theirs& theirs) {
        if constexpr (Direction != Way::in && std::is_class_v<Ours>) {
            Codec::update(ours, theirs);
        } else if constexpr (Direction != Way::in) {
            if (ours == blank()) {
                return;
            }
            if (const Theirs now = Codec::to_theirs(ours); Direction == Way::out || now != theirs) {
                theirs = now;
            }
        }
    }

  private:
    static Ours blank() {
        if constexpr (std::is_class_v<Ours>) {
            return Codec::blank();
        } else if constexpr (std::is_pointer_v<Ours>) {
            return nullptr;
        } else {
            return no_number;
        }
    }
};

template <typename Codec, Way Direction> class One {
  public:
    explicit One(typename Codec::Theirs* theirs) : theirs_(theirs) {
        if (theirs_) {
            ours_ = Element<Codec, Direction>::load(*theirs_);
        }
    }
    One(const One&) = delete;
    One& operator=(const One&) = delete;
    ~One() {
        if (theirs_) {
            Element<Codec, Direction>::store(ours_, *theirs_);
        }
    }

    typename Codec::Ours* get() { return theirs_ ? &ours_ : nullptr; }

  private:
    typename Codec::Theirs* theirs_;
    typename Codec::Ours ours_{};
};

/// Ends the job if there is no memory, since no error handler can be called from here.
void* allocate_array(size_t size);

template <typename Codec, Way Direction> class Array {
    using Ours = typename Codec::Ours;

  public:
    Array(typename Codec::Theirs* theirs, MPI_Count count)
        : theirs_(theirs, theirs ? std::max<MPI_Count>(count, 0) : 0) {
        if (theirs_.size() > few_.size()) {
            ours_ = static_cast<Ours*>(allocate_array(theirs_.size() * sizeof(Ours)));
        }
        std::ranges::transform(theirs_, ours_, Element<Codec, Direction>::load);
    }
    Array(const Array&) = delete;
    Array& operator=(const Array&) = delete;
    ~Array() {
        for (size_t index = 0; index < theirs_.size(); index++) {
            Element<Codec, Direction>::store(ours_[index], theirs_[index]);
        }
        if (ours_ != few_.data()) {
            std::free(ours_);
        }
    }

    Ours* get() { return theirs_.data() ? ours_ : nullptr; }

  private:
    std::span<typename Codec::Theirs> theirs_;
    std::array<Ours, 64> few_;
    Ours* ours_ = few_.data();
};

/// A string that a call gives to C, where the program's array is shorter than ours would be.
class ShorterText {
  public:
    /// `room` counts the NUL.
    ShorterText(char* theirs, size_t room);
    ShorterText(const ShorterText&) = delete;
    ShorterText& operator=(const ShorterText&) = delete;
    ~ShorterText();

    char* get() { return theirs_.data() ? ours_.data() : nullptr; }

  private:
    static constexpr char untouched = '\x7f';
    std::span<char> theirs_;
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> ours_;
};

/// Translates a special address, such as MPI_IN_PLACE.
template <typename T> T* replaced(T* pointer, uintptr_t theirs, uintptr_t ours) {
    return reinterpret_cast<uintptr_t>(pointer) == theirs ? reinterpret_cast<T*>(ours) : pointer;
}

} // namespace barempi::abi
