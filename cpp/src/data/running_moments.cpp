#include "data/running_moments.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/buffer.hpp"

namespace ncfast {
namespace {

constexpr double usual_deviations = 6;
constexpr double trusted_rows = 20;  // So many show their own bulk, and so a true change.
constexpr double drift_ratio = 1.1, drift_deviations = 0.25;
constexpr double calm_ratio = 30;
constexpr double most_growth = 8, most_early_growth = 1.25;

double deviation(const Moments& moments, Index col) { return std::sqrt(moments.variance[col]); }

}  // namespace

RunningMoments::RunningMoments(const Scaling& scaling) {
  Moments moments;
  moments.rows = warm_up_rows;
  moments.weight.assign(scaling.size(), warm_up_rows);
  moments.mean = scaling.mean();
  for (const double scale : scaling.scale()) moments.variance.push_back(scale * scale);
  moments.assume_normal();
  start_with(moments, false);
}

void RunningMoments::start_with(const Moments& rows, bool warming_up) {
  all_ = adopted_ = rows;
  doubt_.assign(rows.mean.size(), 0);
  last_stray_ = doubt_;
  warming_up_ = warming_up && !rows.settled();
}

bool RunningMoments::admits(const Moments& rows, Index col) {
  if (!all_.varies(col) || (warming_up_ && all_.rows < trusted_rows)) return true;
  const double reach = usual_deviations * deviation(all_, col);
  const bool under = rows.low[col] < std::min(all_.low[col], all_.mean[col] - reach);
  const bool over = rows.high[col] > std::max(all_.high[col], all_.mean[col] + reach);
  if (!under && !over) {
    doubt_[col] = std::max(0.0, doubt_[col] - rows.rows / 4);
    return true;
  }
  // A sentinel repeats itself, where a new scale brings new values.
  const double stray = under ? rows.low[col] : rows.high[col];
  const bool novel = stray != std::exchange(last_stray_[col], stray);
  const bool telling =
      rows.varies(col) ? novel || rows.rows >= trusted_rows : novel && rows.rows == 1;
  doubt_[col] += telling ? rows.rows : rows.rows / 50;
  if (doubt_[col] < trusted_rows) return false;
  doubt_[col] = 0;
  // A long past would hold the scale back for as long again.
  if (deviation(rows, col) > reach || std::abs(rows.mean[col] - all_.mean[col]) > reach) {
    const double recent = rows.weight[col] * std::max(1.0, trusted_rows / rows.rows);
    const double kept = std::min(1.0, 4 * recent / all_.weight[col]);
    all_.weight[col] *= kept;
    all_.zeros[col] *= kept;
  }
  return true;
}

// A scale that falls hardly shows in sums over all the rows, so a window of recent ones is kept.
void RunningMoments::watch_for_calm(const Moments& rows) {
  recent_.merge(rows);
  if (recent_.rows < std::max(warm_up_rows, all_.rows / 4)) return;
  for (Index j = 0; j < length(doubt_); ++j)
    if (recent_.varies(j) && calm_ratio * deviation(recent_, j) < deviation(all_, j))
      all_.set_column(j, recent_);
  recent_ = {};
}

bool RunningMoments::drifted(Index col) const {
  if (!adopted_.varies(col) || !all_.varies(col)) return adopted_.varies(col) != all_.varies(col);
  const double then = deviation(adopted_, col), now = deviation(all_, col);
  return std::max(then, now) > drift_ratio * std::min(then, now) ||
         std::abs(all_.mean[col] - adopted_.mean[col]) > drift_deviations * then;
}

bool RunningMoments::add(const Moments& rows, Start start) {
  if (empty()) {
    start_with(rows, start == Start::partial);
    return true;
  }
  const bool streaming = start == Start::partial;
  Moments taken = rows;
  for (Index j = 0; j < length(doubt_); ++j)
    if (rows.weight[j] > 0 && (streaming ? !admits(rows, j) : all_.varies(j))) taken.weight[j] = 0;
  all_.merge(taken);
  if (streaming) watch_for_calm(taken);

  warming_up_ &= streaming;
  if (warming_up_) {
    adopted_ = all_;
    warming_up_ = !all_.settled();
    return true;
  }
  bool moved = false;
  for (Index j = 0; j < length(doubt_); ++j)
    if (drifted(j)) {
      adopted_.set_column(j, all_);
      moved = true;
    }
  return moved;
}

Scaling RunningMoments::carried(const Scaling& from, const Scaling& to) const {
  const double most = warming_up_ ? most_early_growth : most_growth;
  std::vector<double> mean = from.mean(), scale = from.scale();
  for (Index j = 0; j < to.size(); ++j) {
    const double growth = to.scale()[j] / scale[j];
    const bool leaps =
        std::max(growth, 1 / growth) > most || std::abs(from.apply(to.mean()[j], j)) > most_growth;
    if (!leaps) continue;
    mean[j] = to.mean()[j];
    scale[j] = to.scale()[j];
  }
  return {std::move(mean), std::move(scale)};
}

Record RunningMoments::record() const {
  Record record = all_.record();
  record.set_flag("warming_up", warming_up_);
  if (adopted_.weight != all_.weight || adopted_.mean != all_.mean)
    record.set_child("adopted", adopted_.record());
  if (!recent_.mean.empty()) record.set_child("recent", recent_.record());
  if (std::any_of(last_stray_.begin(), last_stray_.end(), [](double x) { return x != 0; }) ||
      std::any_of(doubt_.begin(), doubt_.end(), [](double x) { return x != 0; })) {
    record.set_vector("doubt", doubt_);
    record.set_vector("last_stray", last_stray_);
  }
  return record;
}

RunningMoments RunningMoments::read(const Record& record, Index cols) {
  RunningMoments seen;
  seen.start_with(Moments::read(record, cols), true);
  if (record.has("warming_up")) seen.warming_up_ = record.flag("warming_up");
  if (record.has("adopted")) seen.adopted_ = Moments::read(record.child("adopted"), cols);
  if (record.has("recent")) seen.recent_ = Moments::read(record.child("recent"), cols);
  if (record.has("doubt")) {
    seen.doubt_ = record.vector<double>("doubt", cols);
    seen.last_stray_ = record.vector<double>("last_stray", cols);
  }
  return seen;
}

}  // namespace ncfast
