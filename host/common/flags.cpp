#include "host/common/flags.h"

#include "host/common/values.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <numeric>

namespace barempi::host {
namespace {

class HelpFormat final : public CLI::Formatter {
  public:
    explicit HelpFormat(std::string usage) : usage_(std::move(usage)) { column_width(34); }

    std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
        return "\nUsage: " + usage_ + "\n";
    }

    std::string make_option_opts(const CLI::Option* option) const override {
        return option->get_items_expected_min() > 0 ? " " + option->get_type_name() : "";
    }

  private:
    std::string usage_;
};

/// Counts the letters to insert, delete, replace or swap with their neighbour: the optimal string
/// alignment distance.
size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    std::vector<size_t> last;
    for (size_t i = 1; i <= from.size(); i++) {
        const std::vector<size_t> before_last = std::exchange(last, row);
        row[0] = i;
        for (size_t j = 1; j <= to.size(); j++) {
            row[j] = std::min(
                {last[j] + 1, row[j - 1] + 1, last[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
            if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
                row[j] = std::min(row[j], before_last[j - 2] + 1);
            }
        }
    }
    return row.back();
}

/// Returns the long name that a mistyped or shortened one most likely stands for, if any is near.
std::string nearest_name(const CLI::App& app, const std::string& typed) {
    const size_t farthest = std::max<size_t>(typed.size() / 3, 1);
    std::string nearest;
    size_t least = farthest + 1;
    for (const CLI::Option* option : app.get_options()) {
        for (const std::string& name : option->get_lnames()) {
            const bool is_its_start = typed.size() > 3 && name.starts_with(typed);
            const size_t distance =
                std::min(edit_distance(typed, name), is_its_start ? farthest : SIZE_MAX);
            if (distance < least) {
                least = distance;
                nearest = name;
            }
        }
    }
    return nearest;
}

} // namespace

Flags::Flags(std::string command, const std::string& usage, const std::string& description)
    : command_(std::move(command)), app_(std::make_unique<CLI::App>(description)) {
    app_->formatter(std::make_shared<HelpFormat>(command_ + " " + usage));
    app_->set_help_flag("-h,--help", "Print this help");
    app_->set_version_flag("-V,--version", BAREMPI_VERSION, "Print the version");
}

Flags::~Flags() = default;

void Flags::add(const std::string& names, const std::string& help, bool& is_given) {
    add(names, help, [&is_given] { is_given = true; });
}

void Flags::add(const std::string& names, const std::string& help,
                const std::function<void()>& take) {
    app_->add_flag_callback(names, take, help)->group(heading_);
}

void Flags::add(const std::string& names, const std::string& value, const std::string& help,
                const std::function<void(const std::string&)>& take) {
    auto take_all = [take](const CLI::results_t& results) {
        std::ranges::for_each(results, take);
        return true;
    };
    app_->add_option(names, CLI::callback_t(take_all), help)
        ->type_name(value)
        ->take_all()
        ->group(heading_);
}

void Flags::add_pair(const std::string& names, const std::string& values, const std::string& help,
                     const std::function<void(const std::string&, const std::string&)>& take) {
    auto take_all = [take](const CLI::results_t& results) {
        take(results.at(0), results.at(1));
        return true;
    };
    app_->add_option(names, CLI::callback_t(take_all), help)
        ->type_name(values)
        ->type_size(2)
        ->group(heading_);
}

Problem Flags::unknown_flag(const std::string& typed, const std::string& bare) const {
    constexpr size_t longest_name = 40;
    if (const auto refusal = refusals_.find(bare); refusal != refusals_.end()) {
        return {status::usage, "{} is not supported: {}", typed, refusal->second};
    }
    const std::string dashes = typed.substr(0, typed.size() - bare.size());
    const std::string name = bare.substr(0, bare.find_first_of("0123456789"));
    if (!name.empty() && name != bare &&
        app_->get_option_no_throw((name.size() == 1 ? "-" : "--") + name)) {
        return {status::usage, "unknown flag {}; did you mean {}{} {}?",
                typed,         dashes,
                name,          bare.substr(name.size())};
    }
    const std::string nearest =
        bare.size() > 1 && bare.size() <= longest_name ? nearest_name(*app_, lower_case(bare)) : "";
    if (nearest.empty()) {
        return {status::usage, "unknown flag {}; see {} --help", typed, command_};
    }
    return {status::usage, "unknown flag {}; did you mean {}{}?", typed, dashes, nearest};
}

/// CLI11 knows neither `-np` nor where a program's own flags begin, so it gets one flag at a time.
std::optional<Words> Flags::parse(std::span<const std::string> words) {
    given_.clear();
    while (!words.empty() && words[0].size() > 1 && words[0][0] == '-') {
        const std::string word = words[0];
        words = words.subspan(1);
        if (word == "--") {
            break;
        }
        const size_t equals = word.find('=');
        const std::string typed = word.substr(0, equals);
        const std::string bare = typed.substr(typed.starts_with("--") ? 2 : 1);
        Words flag{(bare.size() == 1 ? "-" : "--") + bare};
        const CLI::Option* option = app_->get_option_no_throw(flag[0]);
        if (!option) {
            throw unknown_flag(typed, bare);
        }
        if (equals != std::string::npos) {
            flag.push_back(word.substr(equals + 1));
        }
        const auto wanted = static_cast<size_t>(option->get_items_expected_min());
        for (; flag.size() <= wanted && !words.empty(); words = words.subspan(1)) {
            flag.push_back(words[0]);
        }
        if (flag.size() != wanted + 1) {
            throw Problem(status::usage, "{} takes {}", typed,
                          wanted == 0 ? "no value" : "a value: " + option->get_type_name());
        }
        given_[option->get_name()] = flag.back();
        try {
            app_->parse(Words(flag.rbegin(), flag.rend()));
        } catch (const CLI::CallForHelp&) {
            fmt::print("{}", app_->help());
            return std::nullopt;
        } catch (const CLI::CallForVersion&) {
            fmt::print("{} (BareMPI) {}\n", command_.substr(0, command_.find(' ')),
                       BAREMPI_VERSION);
            return std::nullopt;
        } catch (const std::runtime_error& error) {
            throw Problem(status::usage, "{}: {}", typed, error.what());
        }
    }
    return Words(words.begin(), words.end());
}

bool Flags::parse_all(std::span<const std::string> words) {
    const auto rest = parse(words);
    if (rest && !rest->empty()) {
        throw Problem(status::usage, "\"{}\" is not a flag; see {} --help", rest->front(),
                      command_);
    }
    return rest.has_value();
}

} // namespace barempi::host
