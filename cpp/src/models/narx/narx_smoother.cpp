#include "models/narx/narx_smoother.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "linalg/eigen.hpp"

namespace ncfast {
namespace {

using ByLag = Eigen::VectorXd;

// The grid. Variances are relative to that of the level's steps and the noise together.
constexpr double level_shares[] = {1, 0.6, 0.3, 0.1, 0.03, 0.005};
constexpr double slope_variances[] = {0, 0.01, 0.1, 1}, slope_memory = 0.85;
struct SeasonSize {
  double variance, memory;  // The correlation from one season to the next.
};
constexpr SeasonSize season_sizes[] = {
    {0.1, 0.93}, {0.1, 0.99}, {0.5, 0.93}, {0.5, 0.99}, {2.5, 0.93}, {2.5, 0.99},  {12, 0.93},
    {12, 0.99},  {60, 0.93},  {60, 0.99},  {60, 0.999}, {400, 0.99}, {400, 0.999}, {5000, 0.9999}};
// Only a long series can show that its level returns.
constexpr double level_memories[] = {0.99, 0.95, 0.8};
constexpr Index steps_to_show_return = 300;
// Each further part is tried on so many of the best mixtures so far.
constexpr Index widest_beam = 12, narrowest_beam = 3;
constexpr double beam_work = 4e6;
// No series is exactly of this kind, so the likelihood overstates what is known.
constexpr double likelihood_temperature = 1.5;
// More lags or older steps add little.
constexpr Index seasons_of_lags = 4, least_lags = 16, most_lags = 1100, most_steps = 4000;
// Most of the grid has a season, so that only a larger share of the weight is evidence for one.
constexpr double sure_of_season = 0.97;
constexpr double negligible_weight = 1e-4;
constexpr Index spread_steps = 64;

// The autocovariance of the changes of a stationary process, given its own.
template <class Covariance>
ByLag of_changes(Index lags, Covariance covariance) {
  ByLag own(lags + 3);
  for (Index k = -1; k <= lags + 1; ++k) own[k + 1] = covariance(double(std::abs(k)));
  return 2 * own.segment(1, lags + 1) - own.head(lags + 1) - own.tail(lags + 1);
}

// Half of a season's shape is smooth, and half is free at each step.
ByLag season_covariance(Index lags, Index season, SeasonSize size) {
  return of_changes(lags, [&](double k) {
    const double turns = k / double(season), sine = std::sin(3.141592653589793 * turns);
    return size.variance * std::pow(size.memory, turns) *
           (double(Index(k) % season == 0) + std::exp(-2 * sine * sine)) / 2;
  });
}

struct Mixture {
  ByLag covariance;
  double level_share = 0, slope_variance = 0;
  unsigned seasons = 0;  // A bit for each that it has.

  // What `filter` finds:
  ByLag backward = {};  // The predictor's weights, longest lag first.
  double log_likelihood = 0, drift = 0, drift_variance = 0, error_variance = 0;
};

// Durbin and Levinson's recursion gives the best predictor of each change from all before it. The
// same filter run on a constant gives the drift, by generalised least squares. A missing value is
// replaced by its prediction.
void filter(const std::vector<double>& series, Mixture& mixture) {
  const Index lags = mixture.covariance.size() - 1, steps = length(series) - 1;
  ByLag forward = ByLag::Zero(lags), backward = forward, changes(steps), ones(steps), saved(lags);
  double variance = mixture.covariance[0], log_variance = std::log(variance), level = series[0],
         owed = 0;
  double errors = 0, crossed = 0, constants = 0, log_variances = 0, count = 0;
  bool complete = true;
  double weight_sum = 0;
  for (Index t = 0; t < steps; ++t) {
    const Index order = std::min(t, lags);
    if (t > 0 && t <= lags) {
      const Index last = order - 1;
      const double reflection = (mixture.covariance[order] -
                                 backward.tail(last).dot(mixture.covariance.segment(1, last))) /
                                variance;
      saved.head(last) = forward.head(last);
      forward.head(last) -= reflection * backward.tail(last);
      backward.tail(last) -= reflection * saved.head(last);
      forward[last] = backward[lags - order] = reflection;
      weight_sum += reflection * (1 - weight_sum);
      variance *= 1 - reflection * reflection;
      log_variance = std::log(variance);
    }
    const double predicted = backward.tail(order).dot(changes.segment(t - order, order));
    const double carried =
        complete ? weight_sum : backward.tail(order).dot(ones.segment(t - order, order));
    const bool known = !std::isnan(series[t + 1]);
    complete = complete && known;
    changes[t] = known ? series[t + 1] - level : predicted;
    ones[t] = known ? 1 + owed : carried;
    level += changes[t];
    owed += 1 - ones[t];
    if (!known) continue;
    const double error = changes[t] - predicted, constant = ones[t] - carried,
                 precision = 1 / variance;
    errors += error * error * precision;
    crossed += error * constant * precision;
    constants += constant * constant * precision;
    log_variances += log_variance;
    ++count;
  }
  const double drift = crossed / constants;
  const double scale = std::max(errors - drift * crossed, 1e-14 * errors + 1e-200) / (count - 1);
  mixture.backward = backward;
  mixture.log_likelihood =
      -((count - 1) * std::log(scale) + log_variances + std::log(constants)) / 2;
  mixture.error_variance = scale * variance;
  mixture.drift_variance = scale / constants;
  // A drift that may be chance is shrunk.
  mixture.drift = drift * (drift * drift / (drift * drift + mixture.drift_variance));
}

// Adds `more` to the `mixtures`, and sorts the most likely to the front.
void add_filtered(const std::vector<double>& series, std::vector<Mixture> more,
                  std::vector<Mixture>& mixtures) {
  if (more.empty()) return;
  const double work = 2.0 * double(length(more) * length(series) * more[0].covariance.size());
  parallel_for(length(more), work, [&](Index i) {
    check_interrupt();
    filter(series, more[i]);
  });
  for (Mixture& mixture : more)
    if (std::isfinite(mixture.log_likelihood)) mixtures.push_back(std::move(mixture));
  std::stable_sort(mixtures.begin(), mixtures.end(), [](const Mixture& a, const Mixture& b) {
    return a.log_likelihood > b.log_likelihood;
  });
}

std::vector<Mixture> try_mixtures(const std::vector<double>& series,
                                  const std::vector<Index>& seasons, Index lags) {
  const ByLag level = ByLag::Unit(lags + 1, 0);
  const ByLag noise = of_changes(lags, [](double k) { return double(k == 0); });
  const ByLag slope =
      ByLag::NullaryExpr(lags + 1, [](Index k) { return std::pow(slope_memory, k); });
  std::vector<Mixture> plain, mixtures;
  for (const double share : level_shares)
    for (const double variance : slope_variances)
      plain.push_back({share * level + (1 - share) * noise + variance * slope, share, variance});
  add_filtered(series, plain, mixtures);

  const Index beam =
      std::clamp(Index(beam_work / double(lags * length(series))), narrowest_beam, widest_beam);
  const auto best = [&] {
    return std::vector<Mixture>(mixtures.begin(),
                                mixtures.begin() + std::min(beam, length(mixtures)));
  };
  for (Index s = 0; s < length(seasons); ++s) {
    // A season that is left out makes the other parts look larger, so they are all tried again.
    std::vector<Mixture> bases = s == 0 ? plain : best(), more;
    for (const SeasonSize size : season_sizes) {
      const ByLag season = season_covariance(lags, seasons[s], size);
      for (const Mixture& base : bases)
        more.push_back({base.covariance + season, base.level_share, base.slope_variance,
                        base.seasons | 1u << s});
    }
    add_filtered(series, std::move(more), mixtures);
  }
  if (length(series) < steps_to_show_return) return mixtures;
  std::vector<Mixture> more;
  for (const double memory : level_memories) {
    const ByLag returning =
        of_changes(lags, [&](double k) { return std::pow(memory, k) / (1 - memory * memory); });
    // The slope may pass through the same leaky sum, which makes it an AR(2) process.
    const ByLag returning_slope = of_changes(lags, [&](double k) {
      const double a = memory, b = slope_memory;
      return ((1 - b * b) / (1 - a * a) * std::pow(a, k + 1) - std::pow(b, k + 1)) /
             ((a - b) * (1 - a * b));
    });
    for (Mixture base : best()) {
      base.covariance += base.level_share * (returning - level);
      more.push_back(base);
      base.covariance += base.slope_variance * (returning_slope - slope);
      if (base.slope_variance > 0) more.push_back(std::move(base));
    }
  }
  add_filtered(series, std::move(more), mixtures);
  return mixtures;
}

// Each step's error and that of the drift pass through the predictor, and add up.
std::vector<double> spread_of(const ByLag& backward, double error_variance, double drift_variance) {
  const Index lags = backward.size(), steps = std::max(spread_steps, lags);
  ByLag shock = ByLag::Zero(lags + steps), drift = shock;
  std::vector<double> spread;
  double response = 0, squares = 0, drifted = 0;
  for (Index h = 0; h < steps; ++h) {
    response += shock[lags + h] = double(h == 0) + backward.dot(shock.segment(h, lags));
    drifted += drift[lags + h] = 1 - backward.sum() + backward.dot(drift.segment(h, lags));
    squares += response * response;
    spread.push_back(std::sqrt(error_variance * squares + drift_variance * drifted * drifted));
  }
  return spread;
}

}  // namespace

Smoother fit_smoother(std::vector<double> series, const std::vector<Index>& seasons) {
  const auto is_known = [](double value) { return !std::isnan(value); };
  const Index longest = seasons.empty() ? 1 : *std::max_element(seasons.begin(), seasons.end());
  auto first = series.end();
  for (Index known = 0; first != series.begin() && known < std::max(most_steps, 3 * longest);)
    known += is_known(*--first);
  series.erase(series.begin(), std::find_if(first, series.end(), is_known));

  // At least half of the steps keep a prediction, unless one season needs more.
  const Index changes = length(series) - 1;
  const Index wanted =
      std::min({std::max(seasons_of_lags * longest + 1, least_lags), most_lags, changes / 2});
  const Index lags = std::min(std::max(wanted, longest + 1), changes - 1);
  const std::vector<Mixture> mixtures = try_mixtures(series, seasons, lags);

  ByLag backward = ByLag::Zero(lags), seasonal = ByLag::Zero(length(seasons));
  double total = 0, drift = 0, drift_variance = 0, error_variance = 0;
  for (const Mixture& mixture : mixtures) {
    const double weight =
        std::exp((mixture.log_likelihood - mixtures[0].log_likelihood) / likelihood_temperature);
    total += weight;
    backward += weight * mixture.backward;
    drift += weight * mixture.drift;
    drift_variance += weight * mixture.drift_variance;
    error_variance += weight * mixture.error_variance;
    for (Index s = 0; s < length(seasons); ++s) seasonal[s] += weight * (mixture.seasons >> s & 1);
  }
  total = std::max(total, 1.0);
  Index kept = lags;
  while (kept > 1 && std::abs(backward[lags - kept]) < negligible_weight * total) --kept;
  backward = (backward.tail(kept) / total).eval();

  Smoother smoother;
  smoother.weights.assign(std::make_reverse_iterator(backward.data() + kept),
                          std::make_reverse_iterator(backward.data()));
  smoother.intercept = drift / total * (1 - backward.sum());
  for (Index s = 0; s < length(seasons); ++s)
    if (seasonal[s] > sure_of_season * total) smoother.seasons.push_back(seasons[s]);
  smoother.spread = spread_of(backward, error_variance / total, drift_variance / total);
  return smoother;
}

}  // namespace ncfast
