#include "models/narx/narx_correlation.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "linalg/eigen.hpp"

namespace ncfast {
namespace {

using Signal = Eigen::VectorXd;

// Standard errors that chance seldom reaches, among the delays tried.
constexpr double season_errors = 3, dead_time_errors = 4.5;
// A season's multiples correlate about as well as it does.
constexpr double near_peak = 0.8;

// Of mean 0 and length 1, with zeros for what is missing.
Signal normalised(const Signal& values) {
  const auto known = values.array().isFinite();
  const double mean = known.select(values, 0).sum() / std::max(double(known.count()), 1.0);
  return Signal(known.select(values.array() - mean, 0)).normalized();
}

Signal differenced(const Signal& values, Index lag) {
  return values.tail(values.size() - lag) - values.head(values.size() - lag);
}

// Entry k is the correlation of `later` with `earlier` k steps before, shrunk by the overlap.
Signal correlations(const Signal& later, const Signal& earlier, Index longest) {
  const Signal a = normalised(later), b = normalised(earlier);
  Signal r = Signal::Zero(longest + 1);
  for (Index k = 0; k <= std::min(longest, a.size() - 1); ++k)
    r[k] = a.tail(a.size() - k).dot(b.head(a.size() - k));
  check_interrupt();
  return r;
}

// The shortest of the highest peaks that follow a negative correlation; 0 if there is none.
Index first_peak(const Signal& values, Index longest) {
  const Signal r = correlations(values, values, longest + 1);
  Index first = 1;
  while (first <= longest && r[first] > 0) ++first;
  if (first >= longest) return 0;
  const double highest = r.segment(first, longest + 1 - first).maxCoeff();
  if (highest * std::sqrt(double(values.size())) < season_errors) return 0;
  for (Index k = first + 1; k <= longest; ++k)
    if (r[k] >= near_peak * highest && r[k] >= r[k - 1] && r[k] >= r[k + 1]) return k;
  return 0;
}

double roughness(const Signal& values, Index lag) {
  const Signal changes = differenced(values, lag);
  const auto known = changes.array().isFinite();
  const double count = std::max(double(known.count()), 1.0),
               mean = known.select(changes, 0).sum() / count;
  return known.select(changes.array() - mean, 0).square().sum() / count;
}

}  // namespace

std::vector<Index> find_seasons(const std::vector<double>& series, Index longest) {
  longest = std::min(longest, length(series) / 2);
  if (longest < 2) return {};
  // Changes show a sharp season under any trend; noise hides a smooth one from them, but not from
  // the changes over a longer time.
  const Signal values = map(series);
  Index season = 0;
  for (const Index span : {Index(1), std::max<Index>(longest / 16, 2)}) {
    const Index peak = first_peak(differenced(values, span), longest);
    // Changes over a longer time overlap, so that even those of a random walk show peaks.
    if (span > 1 && peak > 0 && roughness(values, peak) > near_peak * roughness(values, peak / 2))
      continue;
    if (peak > 0 &&
        (season == 0 || roughness(values, peak) < near_peak * roughness(values, season)))
      season = peak;
  }
  if (season == 0) return {};
  // As weeks are to days: a multiple at which the series repeats far better.
  for (Index multiple = 2 * season; multiple <= longest; multiple += season)
    if (roughness(values, multiple) < roughness(values, season) / 2) return {season, multiple};
  return {season};
}

Index find_dead_time(const std::vector<double>& errors, const std::vector<double>& input,
                     Index longest) {
  const Index steps = length(errors) - 1;
  if (steps < 2) return 0;
  Index delay = 0;
  const double highest = correlations(map(errors).tail(steps), differenced(map(input), 1), longest)
                             .cwiseAbs()
                             .maxCoeff(&delay);
  return highest * std::sqrt(double(steps)) > dead_time_errors ? delay : 0;
}

}  // namespace ncfast
