// The boot archive, and the files that follow it.
#include "libimage/archive.h"

#include "libsettings/trailer.h"
#include "test/fuzz/fuzzer.h"

namespace barempi::fuzzing {

void fuzz(Input input) {
    const Bytes loaded = input.rest();
    const auto archive = image::Archive::open(loaded);
    if (!archive) {
        return;
    }
    for (size_t index = 0; index < archive->size(); index++) {
        const auto [name, content] = (*archive)[index];
        require_within(text_bytes(name), loaded);
        require_within(content, archive->bytes());
        require(archive->find(name).has_value());
    }
    if (const auto trailer = settings::Trailer::open(loaded.subspan(archive->bytes().size()))) {
        require_within(trailer->key, loaded);
        require_within(trailer->settings, loaded);
    }
}

} // namespace barempi::fuzzing
