// A value or the reason why there is none, for code that is built without exceptions.
#pragma once

#include <optional>
#include <utility>

namespace barempi {

template <typename Value, typename Error> class [[nodiscard]] Result {
  public:
    Result(Value value) : value_(std::move(value)) {}
    Result(Error error) : error_(std::move(error)) {}

    explicit operator bool() const { return value_.has_value(); }
    Value& operator*() { return *value_; }
    const Value& operator*() const { return *value_; }
    Value* operator->() { return &*value_; }
    const Value* operator->() const { return &*value_; }
    const Error& error() const { return error_; }

  private:
    std::optional<Value> value_;
    Error error_{};
};

} // namespace barempi
