// A parameter that takes anything callable, like C++26's std::function_ref. It owns nothing, so
// unlike std::function it needs no memory and cannot fail.
#pragma once

#include <type_traits>
#include <utility>

namespace barempi {

template <typename Signature> class FunctionRef;

template <typename Result, typename... Arguments> class FunctionRef<Result(Arguments...)> {
  public:
    template <typename Callable>
        requires std::is_invocable_r_v<Result, const Callable&, Arguments...>
    FunctionRef(const Callable& callable)
        : callable_(&callable), call_([](const void* target, Arguments... arguments) {
              return static_cast<Result>(
                  (*static_cast<const Callable*>(target))(std::forward<Arguments>(arguments)...));
          }) {}

    Result operator()(Arguments... arguments) const {
        return call_(callable_, std::forward<Arguments>(arguments)...);
    }

  private:
    const void* callable_;
    Result (*call_)(const void*, Arguments...);
};

} // namespace barempi
