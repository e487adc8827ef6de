#include "data/distribution.hpp"

#include <algorithm>
#include <cmath>

namespace ncfast {
namespace {

// The bulk runs from the first decile to the last: 2.56 deviations of a normal column. A column
// that has wild cells is clipped from this many such widths beyond it, or 3.8 deviations.
constexpr double kept_widths = 1;
// In finding the bulk a tied value counts as no more than this share of the rows. So a sentinel is
// wild however common it is, and a column that is mostly zeros has the bulk of its other values.
constexpr double heaviest_tie = 0.02;
// A tail is long if the bulk reaches this much further from the median on its side.
constexpr double skew_ratio = 4;
constexpr Index least_values_for_skew = 20;

}  // namespace

bool looks_irregular(const Moments& moments, Index col) {
  if (!moments.varies(col) || moments.two_valued(col)) return false;
  const double below = moments.mean[col] - moments.low[col];
  const double above = moments.high[col] - moments.mean[col];
  const double far = std::max(below, above), variance = moments.variance[col];
  // Rare wild cells are many deviations out, commoner ones pull the mean to one side, and the
  // commonest leave the variance near that of two points, which is below * above.
  return far * far > 36 * variance || far > 3 * std::min(below, above) ||
         variance > below * above / 2;
}

Distribution::Distribution(const Table& table, const Samples& samples, Index col) {
  const Selection rows = samples.rows();
  std::vector<std::pair<double, double>> cells;
  cells.reserve(rows.count);
  for (Index i = 0; i < rows.count; ++i)
    if (const double value = table.at(rows[i], col); !std::isnan(value))
      cells.emplace_back(value, samples.weight(rows[i]));
  std::sort(cells.begin(), cells.end(), [](auto& a, auto& b) { return a.first < b.first; });
  for (const auto& [value, weight] : cells) {
    if (values_.empty() || values_.back() != value) {
      values_.push_back(value);
      weights_.push_back(0);
    }
    weights_.back() += weight;
    total_ += weight;
  }
}

Index Distribution::place_of(double share, double heaviest) const {
  double total = 0;
  for (const double weight : weights_) total += std::min(weight, heaviest);
  // The slack keeps a tie in the sums from depending on the unit of the weights.
  double wanted = (share - 1e-9) * total;
  Index place = 0;
  while (place + 1 < distinct() && (wanted -= std::min(weights_[place], heaviest)) > 0) ++place;
  return place;
}

double Distribution::quantile(double share) const { return values_[place_of(share, total_)]; }

Clip Distribution::bulk(double least, double most, bool evens_skew, double wild_widths) const {
  if (distinct() < 2) return {};
  // The end values may themselves be the wild ones, unless the sample has no others.
  const Index first = distinct() > 2, last = distinct() - 1 - first;
  const auto decile = [&](double share) {
    return values_[std::clamp(place_of(share, heaviest_tie * total_), first, last)];
  };
  const double low = decile(0.1), middle = decile(0.5), high = decile(0.9);
  double width = distinct() == 2 ? values_[1] - values_[0] : high - low;
  if (width == 0) {
    const auto at = std::lower_bound(values_.begin(), values_.end(), low);
    width = std::min(at[1] - at[0], at[0] - at[-1]);
  }

  Clip clip;
  if (least < low - wild_widths * width) clip.low = low - kept_widths * width;
  if (most > high + wild_widths * width) clip.high = high + kept_widths * width;
  clip.margin = width;
  if (!evens_skew || distinct() < least_values_for_skew) return clip;
  // A distant second cluster is no tail: nothing lies far beyond it.
  const double down = middle - low, up = high - middle;
  if (up > skew_ratio * down && most - high > up / 2)
    return {std::max(clip.low, std::min(low - 2 * down, quantile(0.01))), middle + down, up / 2,
            true};
  if (down > skew_ratio * up && low - least > down / 2)
    return {middle - up, std::min(clip.high, std::max(high + 2 * up, quantile(0.99))), down / 2,
            true};
  return clip;
}

std::vector<double> Distribution::edges(Index bins) const {
  if (distinct() < 3) return {};
  // A wild cell at an outer edge would flatten its bin.
  constexpr double outer = 0.005;
  std::vector<double> edges;
  for (Index k = 0; k <= bins; ++k)
    edges.push_back(quantile(std::clamp(double(k) / double(bins), outer, 1 - outer)));
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  if (edges.size() < 3) edges.clear();
  return edges;
}

}  // namespace ncfast
