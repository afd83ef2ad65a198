// node.txt and the key. Whatever settings come of a file can be written and read back.
#include "libsettings/node_settings.h"
#include "libsettings/text_file.h"
#include "libwire/key.h"
#include "test/fuzz/fuzzer.h"

namespace barempi::fuzzing {

void fuzz(Input input) {
    const Bytes file = input.rest();
    wire::Key::from_text(settings::decode_text(file));
    const std::string text = settings::parse_settings(file).settings.to_text();
    const settings::ParsedSettings again = settings::parse_settings(text_bytes(text));
    require(again.complaints.empty() && again.settings.to_text() == text);
}

} // namespace barempi::fuzzing
