// The console on the screen that the boot loader has set up, if it has.
#pragma once

#include "kernel/address.h"

#include <string_view>

namespace barempi::kernel::board {

struct Screen {
    Physical address{};
    uint32_t pitch = 0; ///< Bytes from one line to the next.
    uint32_t width = 0, height = 0;
    uint32_t pixel_size = 0;
    bool is_text = false; ///< In text mode, a "pixel" is a character and its colours.
};

void start_screen(const Screen& found);
bool has_screen();
void write_screen(std::string_view text);

} // namespace barempi::kernel::board
