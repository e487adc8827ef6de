// The median CPU time of a call on one of a few rows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <ctime>
#include <vector>

constexpr std::ptrdiff_t n_rows = 256;

template <class Predict>
double nanoseconds(Predict predict) {
  constexpr int calls = 50000;
  std::vector<double> times;
  volatile float sink = 0;
  for (int run = 0; run < 9; ++run) {
    const std::clock_t start = std::clock();
    for (int call = 0; call < calls; ++call) sink = sink + predict(call % n_rows);
    times.push_back(double(std::clock() - start) / CLOCKS_PER_SEC);
  }
  std::sort(times.begin(), times.end());
  return times[4] / calls * 1e9;
}
