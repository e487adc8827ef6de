// The threads that help one calling thread.
#pragma once

#include <atomic>
#include <future>
#include <thread>

namespace ncfast {

/// An OpenMP region that stays open from call to call, until it has been idle for a while. The end
/// of a region waits for every thread, for a whole time slice if one has no core: ten times a short
/// fit. So it is opened by a thread that only sleeps in it, in the place that OMP_PROC_BIND gives
/// the caller. That thread is new to OpenMP, so it works in a forked child too.
class Crew {
 public:
  struct Work {
    /// Runs on each helper. They are numbered from 1.
    virtual void help(int self) = 0;
    /// Makes every `help` return.
    virtual void dismiss() = 0;

   protected:
    ~Work() = default;
  };

  /// `size` counts the caller. Helpers come when they can, and fewer if the system refuses threads.
  Crew(int size, Work& work);
  ~Crew();

  int size() const { return size_; }

  /// Whether it can serve `threads` threads. If so, it stays a while longer.
  bool book(int threads) { return threads <= size_ && (state_ == State::busy || renew()); }

 private:
  enum class State { busy, idle, closed };

  bool renew();
  void host();
  void keep_open();

  const int size_;
  Work& work_;
  std::atomic<State> state_{State::busy};
  std::promise<void> closing_;
  const std::future<void> closed_ = closing_.get_future();
  std::thread host_;
};

}  // namespace ncfast
