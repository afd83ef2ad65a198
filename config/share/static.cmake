# Read after the platform's own rules, which would have every search find shared libraries first.
set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
