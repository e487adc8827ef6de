#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <filesystem>
#include <set>
#include <stdexcept>
#include <string>
#include <thread>

#include "base/blocks.hpp"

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

#ifdef __linux__
TEST(Parallel, HelpersEndWithTheThreadThatTheyHelp) {
  const auto running = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  const auto before = running();
  for (int i = 0; i < 20; ++i)
    std::thread([] { with_threads(3, 1e12, [] { parallel_for(9, 1e12, [](Index) {}); }); }).join();
  for (int wait = 0; wait < 1000 && running() > before + 3; ++wait)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_LE(running(), before + 3);  // LLVM's runtime keeps one team for later use.
}
#endif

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
