// Video memory is slow to read, so nothing scrolls: after the last line comes the first again, and
// an empty line follows the newest.
#include "kernel/board/pc/screen.h"

#include "kernel/arch/x86_64/cpu.h"
#include "kernel/board/pc/font.h"

namespace barempi::kernel::board {
namespace {

constexpr unsigned line_height = font::height + 2;
constexpr unsigned least_columns = 80;

constinit Screen screen;
constinit volatile uint8_t* pixels = nullptr;
constinit unsigned scale = 1;
constinit unsigned columns = 0, rows = 0, column = 0, row = 0;

/// All bits set are white and all clear are black, in whatever order the colours come.
void draw(unsigned at_row, unsigned at_column, char character) {
    if (screen.is_text) {
        constexpr uint8_t grey = 7;
        pixels[at_row * screen.pitch + 2 * at_column] = character;
        pixels[at_row * screen.pitch + 2 * at_column + 1] = grey;
        return;
    }
    const unsigned dot_size = scale * screen.pixel_size;
    for (unsigned y = 0; y < font::height * scale; y++) {
        volatile uint8_t* line = pixels + (at_row * line_height * scale + y) * screen.pitch +
                                 at_column * font::width * dot_size;
        for (unsigned byte = 0; byte < font::width * dot_size; byte++) {
            line[byte] = font::has_dot(character, byte / dot_size, y / scale) ? 0xff : 0;
        }
    }
}

void start_line(unsigned next) {
    row = next % rows;
    column = 0;
    for (unsigned each = 0; each < columns; each++) {
        draw(row, each, ' ');
    }
}

} // namespace

void start_screen(const Screen& found) {
    screen = found;
    scale = std::max(screen.width / (least_columns * font::width), 1U);
    columns = screen.is_text ? screen.width : screen.width / (font::width * scale);
    rows = screen.is_text ? screen.height : screen.height / (line_height * scale);
    if (screen.address.value != 0 && columns > 0 && rows > 0) {
        pixels = static_cast<volatile uint8_t*>(
            arch::map_video_memory(screen.address, uint64_t{screen.pitch} * screen.height));
    }
}

bool has_screen() {
    return pixels != nullptr;
}

void write_screen(std::string_view text) {
    for (const char character : has_screen() ? text : "") {
        if (character == '\n' || column == columns) {
            start_line(row + 1);
        }
        if (character != '\n') {
            draw(row, column++, character);
        }
    }
}

} // namespace barempi::kernel::board
