#include "host/mpirun/terminal/output_pattern.h"

#include "host/common/problem.h"

#include <fmt/format.h>

namespace barempi::host {

OutputPattern::OutputPattern(std::string text, std::string_view letters) : text_(std::move(text)) {
    for (size_t at = text_.find('%'); at != std::string::npos; at = text_.find('%', at + 2)) {
        if (text_[at + 1] != '%' && letters.find(text_[at + 1]) == std::string_view::npos) {
            throw Problem(status::usage, "{} stands for nothing here; there are %{} and %%",
                          text_.substr(at, 2), fmt::join(letters, ", %"));
        }
    }
}

std::string OutputPattern::expand(const OutputSource& source, int64_t seconds) const {
    std::string result;
    for (size_t at = 0; at < text_.size(); at++) {
        switch (text_[at] == '%' ? text_[++at] : '%') {
        case 'r':
            result += std::to_string(source.rank);
            break;
        case 'g':
            result += std::to_string(source.world);
            break;
        case 'p':
            result += std::to_string(source.node);
            break;
        case 'h':
            result += source.node_name;
            break;
        case 't':
            result += std::to_string(seconds);
            break;
        default:
            result += text_[at];
        }
    }
    return result;
}

} // namespace barempi::host
