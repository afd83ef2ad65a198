// A command's flags, on top of CLI11. Long flags take one dash or two, as MPI launchers' do, and
// the first word that is no flag ends them.
#pragma once

#include "host/common/problem.h"

#include <map>
#include <memory>
#include <optional>
#include <span>

namespace CLI { // NOLINT(readability-identifier-naming)
class App;
}

namespace barempi::host {

class Flags {
  public:
    Flags(std::string command, const std::string& usage, const std::string& description);
    ~Flags();

    /// The flags that follow stand under this heading in the help.
    void heading(std::string text) { heading_ = std::move(text); }

    /// `names` is a list such as "-n,--np". A Problem that `take` throws gets the flag's name in
    /// front.
    void add(const std::string& names, const std::string& help, bool& is_given);
    void add(const std::string& names, const std::string& help, const std::function<void()>& take);
    void add(const std::string& names, const std::string& value, const std::string& help,
             const std::function<void(const std::string&)>& take);
    void add_pair(const std::string& names, const std::string& values, const std::string& help,
                  const std::function<void(const std::string&, const std::string&)>& take);

    /// Notes why a flag that people know from elsewhere is refused. `name` has no dashes before it.
    void refuse(const std::string& name, const std::string& why) { refusals_[name] = why; }

    /// Returns the words after the flags, or nothing if it has printed the help or the version.
    std::optional<Words> parse(std::span<const std::string> words);
    /// For a command that takes only flags. Returns false if it has printed the help or the
    /// version.
    bool parse_all(std::span<const std::string> words);

    /// The flags of the last `parse`, by their first long names, each with the last word that it
    /// took.
    const std::map<std::string, std::string>& given() const { return given_; }

  private:
    Problem unknown_flag(const std::string& typed, const std::string& bare) const;

    std::map<std::string, std::string> refusals_;
    std::map<std::string, std::string> given_;
    std::string command_;
    std::string heading_ = "Options";
    std::unique_ptr<CLI::App> app_;
};

} // namespace barempi::host
