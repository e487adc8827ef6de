#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <set>
#include <stdexcept>
#include <string>
#include <thread>

#include "base/blocks.hpp"
#include "base/machine.hpp"

namespace ncfast {
namespace {

constexpr double plenty = 1e12;

TEST(Parallel, RunsEveryTaskOnce) {
  with_threads(3, plenty, [] {
    for (Index count = 0; count < 200; ++count) {
      std::vector<std::atomic<int>> runs(count);
      parallel_for(count, plenty, [&](Index task) { ++runs[task]; });
      for (const auto& times : runs) ASSERT_EQ(times, 1);
    }
  });
}

TEST(Parallel, RethrowsTheLowestFailureAndGoesOn) {
  with_threads(3, plenty, [] {
    for (int round = 0; round < 50; ++round) try {
        parallel_for(30, plenty, [](Index task) {
          if (task % 7 == 6) throw std::runtime_error(std::to_string(task));
        });
        FAIL();
      } catch (const std::runtime_error& error) {
        EXPECT_STREQ(error.what(), "6");
      }
  });
}

TEST(Parallel, ACallUsesNoMoreThreadsThanItAsksFor) {
  for (const int threads : {4, 2, 1, 3})
    with_threads(threads, 1e12, [&] { EXPECT_LE(threads_for(1e12), threads); });
}

template <class Condition>
bool comes_true(Condition condition) {
  for (int wait = 0; wait < 10000 && !condition(); ++wait)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return condition();
}

// Whether `threads` tasks run at once. Each waits for the others.
bool threads_meet(int threads) {
  std::atomic<int> arrived{0}, met{0};
  with_threads(threads, plenty, [&] {
    comes_true([&] {
      check_interrupt();  // A team that has waited for a helper rests for a moment.
      return threads_for(plenty) == threads;
    });
    parallel_for(threads, plenty, [&](Index) {
      ++arrived;
      met += comes_true([&] { return arrived == threads; });
    });
  });
  return met == threads;
}

TEST(Parallel, LargeJobsReachEveryThread) {
  if (!has_openmp()) GTEST_SKIP();
  for (const int threads : {2, 4, 64, 16}) EXPECT_TRUE(threads_meet(threads)) << threads;
}

TEST(Parallel, IdleHelpersStayAsleep) {
  if (!has_openmp()) GTEST_SKIP();
  const auto switches = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
  };
  ASSERT_TRUE(threads_meet(64));
  const auto before = switches();
  with_threads(64, plenty, [] {
    for (int step = 0; step < 5000; ++step) {
      parallel_for(2, plenty, [](Index) {});
      std::this_thread::yield();
    }
  });
  EXPECT_LT(switches() - before, 5000);
}

#ifdef __linux__
auto running_threads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST(Parallel, HelpersEndWithTheThreadThatTheyHelp) {
  const auto before = running_threads();
  for (int i = 0; i < 20; ++i)
    std::thread([] { with_threads(3, 1e12, [] { parallel_for(9, 1e12, [](Index) {}); }); }).join();
  // LLVM's runtime keeps one team for later use.
  EXPECT_TRUE(comes_true([&] { return running_threads() <= before + 3; }));
}

TEST(Parallel, IdleHelpersEndAndComeBack) {
  if (!has_openmp()) GTEST_SKIP();
  ASSERT_TRUE(threads_meet(3));
  const auto busy = running_threads();
  EXPECT_TRUE(comes_true([&] { return running_threads() < busy; }));
  EXPECT_TRUE(threads_meet(3));
}

TEST(Parallel, AForkedChildHasHelpers) {
  if (!has_openmp()) GTEST_SKIP();
  ASSERT_TRUE(threads_meet(3));
  if (fork() == 0) _exit(threads_meet(3) ? 0 : 1);
  int status = -1;
  wait(&status);
  EXPECT_EQ(status, 0);
}
#endif

TEST(Machine, LimitsOfEnclosingControlGroupsApply) {
  const std::filesystem::path root = testing::TempDir() + "groups" + std::to_string(getpid());
  const auto write = [&](const std::string& name, const char* text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  EXPECT_TRUE(std::isinf(group_limits(root).cores));

  write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/job/step\n3:memory:/job/step\n");
  write("sys/fs/cgroup/cpu/job/step/cpu.cfs_quota_us", "-1");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "250000");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000");
  write("sys/fs/cgroup/memory/job/step/memory.limit_in_bytes", "4096");
  EXPECT_EQ(group_limits(root).cores, 2.5);
  EXPECT_EQ(group_limits(root).bytes, 4096);

  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/cpu.max", "max 100000");
  write("sys/fs/cgroup/cpu.max", "300000 100000");
  write("sys/fs/cgroup/job/memory.max", "8192");
  EXPECT_EQ(group_limits(root).cores, 3);
  EXPECT_EQ(group_limits(root).bytes, 8192);
  std::filesystem::remove_all(root);
}

TEST(Parallel, SumsHaveTheSameBitsAtAnyThreadCount) {
  std::set<double> sums;
  for (const Index threads : {1, 2, 3})
    with_threads(threads, plenty, [&] {
      sums.insert(sum_blocks(100001, 1, 1e4, [](Range block, double* sum, Workspace&) {
        for (Index i = block.first; i < block.end(); ++i) *sum += 1 / std::pow(double(i + 1), 2);
      })[0]);
    });
  ASSERT_EQ(sums.size(), 1u);
  EXPECT_NEAR(*sums.begin(), M_PI * M_PI / 6 - 1 / 100001.5, 1e-12);
}

}  // namespace
}  // namespace ncfast
