// The calling thread, the leader, runs the algorithm and posts tasks; the helpers take them. It
// never meets a barrier: it takes over the tasks of a helper that is not running, so contended
// cores cost little.
#include "base/parallel.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <limits>
#include <memory>
#include <mutex>
#include <ncfast/model.hpp>
#include <thread>
#include <vector>

#include "base/crew.hpp"
#include "base/float_mode.hpp"
#include "base/machine.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace ncfast {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// Waking a thread takes tens of microseconds; handing a task to one that is awake, about one.
[[maybe_unused]] constexpr double least_team_work = 4e6;
constexpr double least_task_work = 3e5;
constexpr int spins_before_yield = 200;
constexpr Index no_task = std::numeric_limits<Index>::max();

void (*interrupt_check)() = nullptr;

// A forked child has none of its parent's helpers, so it abandons their teams.
int forks = 0;
[[maybe_unused]] const int at_fork = pthread_atfork(nullptr, nullptr, [] { ++forks; });

void relax() {
#if defined(__x86_64__)
  _mm_pause();
#endif
}

struct Cancelled {};  // Unwinds a helper's task once the leader has been interrupted.

class Team;

struct Role {
  Team* team = nullptr;
  bool leader = false;
  bool in_task = false;
};
thread_local Role role;

// Takes a role for a scope.
class Acting {
 public:
  explicit Acting(Role next) : saved_(std::exchange(role, next)) {}
  ~Acting() { role = saved_; }

 private:
  Role saved_;
};

class Team final : Crew::Work {
 public:
  explicit Team(int size) : shares_(size) {}

  int size() const { return int(shares_.size()); }
  bool inherited() const { return forks != forks_; }
  /// How many threads the present call may use.
  int allowed() const { return allowed_; }
  void begin_call(int threads) {
    allowed_ = threads;
    now_ = Clock::now();
    next_poll_ = {};
  }
  bool resting() const { return now_ < rest_until_ || inherited(); }

  void run(Index count, int threads, FunctionRef<void(Index)> task) {
    if (!crew_ || !crew_->book(threads)) hire(threads);
    task_ = &task;
    if (sharers_ != threads) sharers_ = threads;
    unfinished_.store(count, std::memory_order_relaxed);
    for (int t = threads - 1; t >= 0; --t)
      shares_[t].tasks.store(pack(count * t / threads, count * (t + 1) / threads));
    wake(threads);
    const Clock::time_point start = Clock::now();
    work(0);
    await_helpers(start);
    if (failed_task_ != no_task) {
      failed_task_ = no_task;
      cancelled_ = false;
      std::rethrow_exception(std::exchange(error_, nullptr));
    }
  }

  void poll(bool leader) {
    if (cancelled_.load(std::memory_order_relaxed)) throw Cancelled{};
    if (!leader) return;
    now_ = Clock::now();
    if (next_poll_ == Clock::time_point{}) next_poll_ = now_ + 20ms;
    if (now_ < next_poll_ || !interrupt_check) return;
    next_poll_ = now_ + 40ms;
    try {
      const FlushDenormals users_mode(false);
      interrupt_check();
    } catch (...) {
      if (unfinished_ > 0) fail(-1);
      throw;
    }
  }

 private:
  // The next task and the end of a thread's share, in one word so that one exchange claims a task.
  struct alignas(128) Share {
    std::atomic<std::uint64_t> tasks{0};
    std::atomic<bool> asleep{false};
    std::mutex mutex;
    std::condition_variable wakeup;
  };
  static std::uint64_t pack(Index next, Index end) { return std::uint64_t(end) << 32 | next; }
  static bool has_task(std::uint64_t tasks) { return std::uint32_t(tasks) < tasks >> 32; }

  // A crew is no larger than the work has needed, and doubles as it grows.
  void hire(int threads) {
    const int earlier = crew_ && !dismissed_ ? crew_->size() : 0;
    crew_.reset();
    dismissed_ = false;
    crew_.emplace(std::clamp(2 * earlier, threads, allowed_), static_cast<Crew::Work&>(*this));
  }

  void help(int self) override {
    const FlushDenormals mode;
    const Acting acting({this, false, true});
    while (await_tasks(self)) work(self);
    thread_scratch().trim();  // Some runtimes keep their threads.
  }

  void dismiss() override {
    dismissed_ = true;
    wake(size());
  }

  void work(int self) {
    const int sharers = std::max(self + 1, sharers_.load());
    Index done = 0;
    for (int offset = 0; offset < sharers; ++offset) {
      std::atomic<std::uint64_t>& share = shares_[(self + offset) % sharers].tasks;
      for (std::uint64_t tasks = share.load(); has_task(tasks);) {
        if (!share.compare_exchange_weak(tasks, tasks + 1)) continue;
        attempt(std::uint32_t(tasks++));
        ++done;
      }
    }
    if (done > 0) unfinished_ -= done;
  }

  void attempt(Index task) {
    try {
      if (task < failed_task_.load(std::memory_order_relaxed)) (*task_)(task);
    } catch (...) {
      fail(task);
    }
  }

  // Keeps the current exception if its task is the lowest to fail. An interrupt counts as task -1.
  void fail(Index task) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (task >= failed_task_) return;
    failed_task_ = task;
    error_ = std::current_exception();
    if (task < 0) cancelled_ = true;
  }

  void await_helpers(Clock::time_point start) {
    for (int spin = 0; spin < spins_before_yield; ++spin) {
      if (unfinished_ == 0) return;
      relax();
    }
    const Clock::time_point idle = Clock::now();
    while (unfinished_ > 0) {
      try {
        poll(true);
      } catch (...) {  // Recorded by poll, and rethrown once the helpers have stopped.
        fail(-1);
      }
      if (Clock::now() - idle < 2ms)
        std::this_thread::yield();
      else
        std::this_thread::sleep_for(100us);
    }
    // A wait far longer than the work means that a helper lost its core: go on alone for a while.
    now_ = Clock::now();
    const Clock::duration wait = now_ - idle;
    if (wait > 500us && wait > 4 * (idle - start))
      rest_until_ = now_ + std::min<Clock::duration>(8 * wait, 50ms);
  }

  bool await_tasks(int self) {
    Share& share = shares_[self];
    const auto ready = [&] { return has_task(share.tasks) || dismissed_; };
    for (int spin = 0; spin < spins_before_yield && !ready(); ++spin) relax();
    if (!ready()) {
      const Clock::time_point sleep_at = Clock::now() + 500us;
      while (!ready() && Clock::now() < sleep_at) std::this_thread::yield();
    }
    if (!ready()) {
      std::unique_lock<std::mutex> lock(share.mutex);
      share.asleep = true;
      share.wakeup.wait(lock, [&] { return !share.asleep || ready(); });
      share.asleep = false;
    }
    return !dismissed_;
  }

  // Wakes the helpers among the first `threads`, once each however long they take to get a core.
  void wake(int threads) {
    for (int t = 1; t < threads; ++t) {
      Share& share = shares_[t];
      if (!share.asleep) continue;
      {
        const std::lock_guard<std::mutex> lock(share.mutex);
        share.asleep = false;
      }
      share.wakeup.notify_one();
    }
  }

  // Grouped by who writes them, so that a spinning thread does not slow a working one.
  std::vector<Share> shares_;
  std::atomic<Index> failed_task_{no_task};
  std::atomic<int> sharers_{1};
  std::atomic<bool> dismissed_{false}, cancelled_{false};
  alignas(128) std::atomic<Index> unfinished_{0};
  const FunctionRef<void(Index)>* task_ = nullptr;
  alignas(128) Clock::time_point now_, next_poll_, rest_until_;
  int allowed_ = 1;
  std::exception_ptr error_;
  std::mutex mutex_;
  const int forks_ = forks;
  std::optional<Crew> crew_;  // Last, so that its threads end first.
};

// Each calling thread keeps its team from call to call.
[[maybe_unused]] Team& team_of_this_thread(int size) {
  constexpr auto close = [](Team* team) { team->inherited() ? void() : delete team; };
  thread_local std::unique_ptr<Team, decltype(close)> team(nullptr, close);
  if (!team || team->inherited() || team->size() < size) team.reset(new Team(size));
  team->begin_call(size);
  return *team;
}

void lead(Team& team, FunctionRef<void()> body) {
  struct Trim {
    ~Trim() { thread_scratch().trim(); }
  } at_the_end;
  const Acting acting({&team, true, false});
  body();
}

}  // namespace

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

#ifdef _OPENMP
bool has_openmp() { return true; }
int default_threads() {
  return std::min({omp_get_max_threads(), omp_get_num_procs(), cpu_quota()});
}
#else
bool has_openmp() { return false; }
int default_threads() { return 1; }
#endif

void with_threads([[maybe_unused]] std::optional<Index> n_threads, [[maybe_unused]] double work,
                  FunctionRef<void()> body) {
  const FlushDenormals mode;
  if (role.team) return body();
#ifdef _OPENMP
  if (work >= least_team_work && !omp_in_parallel()) {
    const Index size = std::min<Index>(n_threads ? *n_threads : default_threads(), 1024);
    if (size > 1) return lead(team_of_this_thread(int(size)), body);
  }
#endif
  Team alone(1);
  lead(alone, body);
}

int threads_for(double work) {
  if (work < 2 * least_task_work || !role.team || role.in_task || role.team->resting()) return 1;
  return int(std::min(double(role.team->allowed()), work / least_task_work));
}

void parallel_for(Index count, double work, FunctionRef<void(Index)> task) {
  const int threads = int(std::min<Index>(count, threads_for(work)));
  if (threads <= 1) {
    for (Index i = 0; i < count; ++i) task(i);
    return;
  }
  Team& team = *role.team;
  const Acting acting({&team, true, true});
  team.run(count, threads, task);
}

void check_interrupt() {
  if (role.team) role.team->poll(role.leader);
}

Workspace& thread_scratch() {
  // A global's destructor runs after those of its thread, and then gets a new workspace.
  thread_local Workspace* scratch = nullptr;
  struct Owner {
    ~Owner() { delete std::exchange(scratch, nullptr); }
  };
  if (!scratch) {
    scratch = new Workspace;
    thread_local Owner owner;
  }
  return *scratch;
}

}  // namespace ncfast
