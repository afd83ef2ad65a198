#include "host/common/flags.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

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
            throw Problem(status::usage, "unknown flag {}; see {} --help", typed, command_);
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
