#include "models/common/intervals.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/buffer.hpp"
#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "data/rows.hpp"

namespace ncfast {
namespace {

using Values = std::vector<double>;

// The spread is learnt from the very errors that it normalises. So that it cannot flatter them, it
// has few terms, and each must stand out from chance among all those that were tried.
constexpr Index most_ramps = 12, most_inputs = 2000, most_scores = 2000;
constexpr double input_bar = 3.6, prediction_bar = 2.5, screening_bar = 2;
constexpr double ramp_quantiles[][2] = {
    {0.02, 0.98}, {0.02, 0.3}, {0.3, 0.7}, {0.7, 0.98}, {0.45, 0.55}};
constexpr double usual_coverage = 0.9;

double weighted_dot(const Values& a, const Values& b, const Values& weights) {
  double sum = 0;
  for (Index i = 0; i < length(a); ++i) sum += weights[i] * a[i] * b[i];
  return sum;
}

void centre(Values& values, const Values& weights) {
  const double mean = std::inner_product(values.begin(), values.end(), weights.begin(), 0.0);
  for (double& value : values) value -= mean;
}

// `count` evenly spaced quantiles, under weights that sum to 1.
Values quantiles_of(const Values& values, const Values& weights, Index count) {
  std::vector<Index> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return values[a] < values[b]; });
  Values quantiles;
  double below = 0;
  for (const Index i : order)
    for (below += weights[i];
         length(quantiles) < count && double(quantiles.size()) + 0.5 < below * double(count);)
      quantiles.push_back(values[i]);
  quantiles.resize(count, values[order.back()]);
  return quantiles;
}

// The sizes of typical errors need not vary as those of the largest tenth do. This is the power of
// the spread that gives the largest tenth the least pinball loss.
double best_power(const Values& errors, const Values& logs, const Values& weights) {
  double best = 1, least = HUGE_VAL;
  for (double power = 0.5; power < 1.55; power += 0.125) {
    Values sizes;
    for (Index i = 0; i < length(errors); ++i)
      sizes.push_back(std::abs(errors[i]) * std::exp(-power * logs[i]));
    const double bound = quantiles_of(sizes, weights, 5)[4];
    double loss = 0;
    for (Index i = 0; i < length(errors); ++i) {
      const double excess = (sizes[i] - bound) * std::exp((power - 1) * logs[i]);
      loss += weights[i] * std::max(usual_coverage * excess, (usual_coverage - 1) * excess);
    }
    if (loss >= least) continue;
    least = loss;
    best = power;
  }
  return best;
}

}  // namespace

double Intervals::Ramp::share(double value) const {
  return std::isnan(value) ? 0.5 : std::clamp((value - low) / (high - low), 0.0, 1.0);
}

// Forward selection. The heights are found again by
// backfitting once a ramp is chosen.
void Intervals::select_ramps(const Table& x, Index inputs, const Samples& samples,
                             const Values& predicted, const Values& weights, Values residual) {
  struct Candidate {
    Ramp ramp;
    Values shares;
    double squares;
  };
  const double rows = 1 / std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0);
  centre(residual, weights);
  double unexplained = weighted_dot(residual, residual, weights);
  const auto t_of = [&](const Candidate& candidate) {
    return std::abs(weighted_dot(candidate.shares, residual, weights)) *
           std::sqrt(rows / (candidate.squares * unexplained));
  };

  std::vector<Candidate> candidates;
  for (Index input = -1; input < inputs; ++input) {
    check_interrupt();
    Values column = predicted, sorted;
    for (Index i = 0; i < samples.size(); ++i) {
      if (input >= 0) column[i] = x.at(samples.rows()[i], input);
      if (!std::isnan(column[i])) sorted.push_back(column[i]);
    }
    std::sort(sorted.begin(), sorted.end());
    Ramp last{input, 0, 0, 0};
    for (const auto& ends : ramp_quantiles) {
      const auto at = [&](double share) {
        return sorted.empty() ? 0 : sorted[Index(share * double(sorted.size()))];
      };
      Candidate candidate{{input, at(ends[0]), at(ends[1]), 0}, {}, 0};
      const Ramp& ramp = candidate.ramp;
      if (!(ramp.low < ramp.high) || (ramp.low == last.low && ramp.high == last.high)) continue;
      last = ramp;
      for (const double value : column) candidate.shares.push_back(ramp.share(value));
      centre(candidate.shares, weights);
      candidate.squares = weighted_dot(candidate.shares, candidate.shares, weights);
      if (input < 0 || t_of(candidate) > screening_bar) candidates.push_back(std::move(candidate));
    }
  }

  std::vector<Candidate*> chosen;
  while (length(chosen) < most_ramps) {
    Candidate* best = nullptr;
    double widest_margin = 0;
    for (Candidate& candidate : candidates) {
      const double margin =
          t_of(candidate) - (candidate.ramp.input < 0 ? prediction_bar : input_bar);
      if (!(margin > widest_margin) || candidate.ramp.height != 0) continue;
      widest_margin = margin;
      best = &candidate;
    }
    if (!best) break;
    chosen.insert(chosen.begin(), best);
    for (int sweep = 0; sweep < 5; ++sweep)
      for (Candidate* term : chosen) {
        const double step = weighted_dot(term->shares, residual, weights) / term->squares;
        term->ramp.height += step;
        for (Index i = 0; i < length(residual); ++i) residual[i] -= step * term->shares[i];
      }
    unexplained = weighted_dot(residual, residual, weights);
  }
  for (const Candidate* term : chosen) ramps_.push_back(term->ramp);
}

Intervals::Intervals(const Table& x, const Samples& samples, const Values& predicted,
                     const Values& errors, Index targets) {
  const Index count = samples.size();
  Values weights(count), sizes(count), logs(count);
  for (Index i = 0; i < count; ++i) {
    weights[i] = samples.weight(samples.rows()[i]) / samples.total_weight();
    sizes[i] = std::abs(errors[i]);
  }
  // The offset keeps the errors that happen to be near zero from having the most say.
  const double offset = quantiles_of(sizes, weights, 2)[0] / 2;
  if (offset > 0) {
    for (double& size : sizes) size = std::log(size + offset);
    select_ramps(x, std::min(x.cols, most_inputs / targets), samples, predicted, weights,
                 std::move(sizes));
  }
  for (Index i = 0; i < count; ++i)
    for (const Ramp& ramp : ramps_)
      logs[i] += ramp.height *
                 ramp.share(ramp.input < 0 ? predicted[i] : x.at(samples.rows()[i], ramp.input));
  const double power = ramps_.empty() ? 1 : best_power(errors, logs, weights);
  for (Ramp& ramp : ramps_) ramp.height *= power;
  Values scores(count);
  for (Index i = 0; i < count; ++i) scores[i] = errors[i] * std::exp(-power * logs[i]);
  scores_ = quantiles_of(scores, weights, std::min(count, most_scores));
}

// Of n + 1 exchangeable scores, the new one is below the k-th of the others with chance k / (n +
// 1).
std::pair<double, double> Intervals::ends(double coverage) const {
  require(coverage > 0 && coverage < 1, "coverage must be above 0 and below 1; got ", coverage);
  const Index count = length(scores_);
  const auto outside = Index(double(count + 1) * (1 - coverage) + 1e-9);
  require(outside >= 2, "a coverage of ", coverage, " needs at least ",
          std::ceil(2 / (1 - coverage) - 1 - 1e-9), " held-out errors, but there are ", count,
          count < most_scores ? "; lower it, or call calibrate on more rows" : "; lower it");
  const Index below = outside / 2, above = outside - below;
  return {std::min(scores_[below - 1], 0.0), std::max(scores_[count - above], 0.0)};
}

double Intervals::spread(const double* x, double predicted) const {
  double log_spread = 0;
  for (const Ramp& ramp : ramps_)
    log_spread += ramp.height * ramp.share(ramp.input < 0 ? predicted : x[ramp.input]);
  return std::exp(log_spread);
}

Record Intervals::record() const {
  Array<double> ramps(length(ramps_), 4);
  for (Index k = 0; k < ramps.rows(); ++k) {
    const Ramp& ramp = ramps_[k];
    const double row[] = {double(ramp.input), ramp.low, ramp.high, ramp.height};
    std::copy_n(row, 4, &ramps(k, 0));
  }
  Record record;
  record.set_array("ramps", ramps.view());
  record.set_vector("scores", scores_);
  return record;
}

Intervals Intervals::read(const Record& record, Index n_inputs) {
  Intervals intervals;
  const Array<double> ramps = record.array<double>("ramps", {Record::any, 4});
  for (Index k = 0; k < ramps.rows(); ++k) {
    require(ramps(k, 0) >= -1 && ramps(k, 0) < double(n_inputs) && ramps(k, 1) < ramps(k, 2),
            "each of 'ramps' must rise along an input");
    intervals.ramps_.push_back({Index(ramps(k, 0)), ramps(k, 1), ramps(k, 2), ramps(k, 3)});
  }
  intervals.scores_ = record.vector<double>("scores");
  return intervals;
}

}  // namespace ncfast
