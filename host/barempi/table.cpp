#include "host/barempi/table.h"

#include "libbase/printable.h"

namespace barempi::host {

void print_table(const std::vector<Words>& rows) {
    std::vector<size_t> widths(rows[0].size());
    for (const Words& row : rows) {
        std::ranges::transform(row, widths, widths.begin(), [](auto& cell, size_t width) {
            return std::max(cell.size(), width);
        });
    }
    for (const Words& row : rows.size() > 1 ? rows : std::vector<Words>{}) {
        for (size_t column = 0; column + 1 < row.size(); column++) {
            fmt::print("{:{}}  ", printable(row[column]), widths[column]);
        }
        fmt::print("{}\n", printable(row.back()));
    }
}

/// A node that answers has a link.
std::string link_text(const wire::Welcome& node) {
    return node.megabits == 0 ? "up" : fmt::format("{}Mbit/s", node.megabits);
}

} // namespace barempi::host
