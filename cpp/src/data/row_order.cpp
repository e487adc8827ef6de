#include "data/row_order.hpp"

#include <algorithm>
#include <numeric>

#include "base/blocks.hpp"
#include "data/rows.hpp"

namespace ncfast {
namespace {

constexpr Index run_length = 16;
constexpr Index most_cells_shuffled_whole = 1 << 22;
constexpr Index window_cells = 1 << 16;  // They stay in the second-level cache.

}  // namespace

RowOrder::RowOrder(const Samples& samples, Index features, bool shuffle, Random& random)
    : samples_(samples.rows()), shuffle_(shuffle) {
  if (!shuffle) return;
  const Index stretches = std::max<Index>(128, window_cells / features / run_length);
  const Index runs = divide_up(samples.size(), run_length);
  if (samples.size() * features <= most_cells_shuffled_whole || runs <= stretches) {
    random.shuffle(ready_ = list_rows(samples));
    return;
  }
  random_ = random.fork();
  windows_ = divide_up(runs, stretches);
  runs_.resize(divide_up(runs, windows_) * windows_);  // Runs beyond the last sample are empty.
  std::iota(runs_.begin(), runs_.end(), RowId{0});
  for (Index first = 0; first < length(runs_); first += windows_)
    random_.shuffle(&runs_[first], windows_);
}

void RowOrder::add_window() {
  const Index start = length(ready_);
  for (Index run = windows_made_++; run < length(runs_); run += windows_) {
    const Index first = runs_[run] * run_length, end = std::min(first + run_length, samples_.count);
    for (Index i = first; i < end; ++i) ready_.push_back(RowId(samples_[i]));
  }
  random_.shuffle(ready_.data() + start, length(ready_) - start);
}

Selection RowOrder::take(Index count) {
  while (windows_made_ < windows_ && length(ready_) - taken_ < 2 * count) {
    ready_.erase(ready_.begin(), ready_.begin() + std::exchange(taken_, 0));
    add_window();
  }
  const Selection all = shuffle_ ? Selection(ready_.data(), length(ready_)) : samples_;
  const auto ahead = [&] { return all.slice({taken_, std::min(count, all.count - taken_)}); };
  const Selection rows = ahead();
  taken_ += rows.count;
  coming_ = ahead();
  return rows;
}

}  // namespace ncfast
