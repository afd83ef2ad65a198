// A stack on which a function runs until it suspends itself. Thousands of simulated ranks would be
// too many threads.
#pragma once

#include <functional>
#include <memory>
#include <ucontext.h>

namespace barempi::mpi::fake {

class Fiber {
  public:
    explicit Fiber(std::function<void()> body);
    Fiber(const Fiber&) = delete;
    Fiber& operator=(const Fiber&) = delete;
    ~Fiber();

    /// Runs it until it suspends itself or ends.
    void resume();
    void suspend() { switch_to(own_, caller_); }
    bool has_ended() const { return has_ended_; }

  private:
    struct Context {
        ucontext_t registers{};
        const void* stack = nullptr;
        size_t stack_size = 0;
    };

    static void enter();
    void switch_to(Context& from, Context& to) const;

    std::function<void()> body_;
    Context own_;
    Context caller_;
    bool has_ended_ = false;
};

} // namespace barempi::mpi::fake
