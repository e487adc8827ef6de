// Where EM starts: on clusterings under several metrics, of which a few passes tell the likeliest.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/bounded_sample.hpp"
#include "data/split.hpp"
#include "linalg/eigen.hpp"
#include "linalg/linalg.hpp"
#include "models/mixture/constraints.hpp"
#include "models/mixture/fitting.hpp"
#include "search/lloyd.hpp"
#include "search/start.hpp"

namespace ncfast {
namespace {

using namespace mixture_tuning;

KMeansPlan clustering_plan(Index size) {
  KMeansPlan plan;
  plan.n_clusters = size;
  plan.limits.max_iter = kmeans_passes;
  plan.missing = Missing::allow;
  return plan;
}

// The step to which a column is rounded, or 0 if its values seldom tie. It is the lower quartile of
// the gaps between them, which a few cells off the grid do not change.
double rounding_step(const Dataset& sample, Index column) {
  const Selection rows = sample.samples.rows();
  const Index stride = divide_up(rows.count, rows_to_show_ties);
  std::vector<double> values, gaps;
  for (Index i = 0; i < rows.count; i += stride)
    if (const double value = sample.x.at(rows[i], column); !std::isnan(value))
      values.push_back(value);
  std::sort(values.begin(), values.end());
  for (Index i = 1; i < length(values); ++i)
    if (values[i] > values[i - 1]) gaps.push_back(values[i] - values[i - 1]);
  if (gaps.empty() || 2 * length(gaps) >= length(values)) return 0;
  std::nth_element(gaps.begin(), gaps.begin() + length(gaps) / 4, gaps.end());
  return gaps[length(gaps) / 4];
}

// Scaling shrinks the very columns in which clusters lie far apart. Nothing if it changed little.
template <class T>
std::optional<Gaussians> raw_clusters(CovarianceType type, const Dataset& sample,
                                      const Scaling& scaling, Index size, Random& random) {
  const double widest = map(scaling.scale()).maxCoeff();
  if (widest < like_scales * map(scaling.scale()).minCoeff()) return {};
  std::vector<double> scales = scaling.scale();
  map(scales) = (most_shrinking * map(scales)).cwiseMin(widest);
  const Scaling raw(scaling.mean(), scales);
  const Array<double> centres = fit_kmeans<T>(sample, raw, clustering_plan(size), random).centers;
  Gaussians narrow(type, to_scaled(to_raw(centres, raw), scaling), narrow_width);
  map(scales).array() /= map(scaling.scale()).array();
  scale_covariances(narrow, scales);
  return narrow;
}

// Whitening shows clusters that lie side by side along a common long axis.
template <class T>
std::optional<Gaussians> whitened_clusters(const Gaussians& whole, const Dataset& sample,
                                           const Scaling& scaling, Index size, Index restarts,
                                           Random& random) {
  const Index features = whole.features();
  if (!whole.dense() || features == 1 || sample.samples.size() < rows_to_whiten * features)
    return {};
  PaddedMatrix<double> factor(whole.matrix(0)), inverse(features, features);
  add_to_diagonal(factor.view(), whitening_ridge * map(factor).diagonal().mean());
  Gaussians narrow(whole.type, Array<double>(size, features), 0);
  for (Index k = 0; k < size; ++k) map(narrow.matrix(k)) = narrow_width * map(factor);
  if (!cholesky(factor.view())) return {};
  invert_upper(factor.view(), inverse.view());

  const auto drawn = draw_start_sample<double>(sample, scaling, size, Missing::allow, random);
  PaddedMatrix<double> white(drawn.rows.rows(), features);
  run_blocked(Product<double>(drawn.rows.view(), inverse.view(), white.view()));
  const std::vector<double> weights(drawn.weights.begin(), drawn.weights.begin() + white.rows());
  KMeansPlan plan = clustering_plan(size);
  plan.limits.n_init = restarts;
  const Dataset rows{std::as_const(white).view(), {}, Samples(white.rows(), weights), {}, {}};
  const Array<double> centres = fit_kmeans<T>(rows, Scaling(features), plan, random).centers;
  map(factor).triangularView<Eigen::StrictlyLower>().setZero();
  map(narrow.means) = map(centres).lazyProduct(map(factor));
  return narrow;
}

}  // namespace

// A bounded number of rows that have an observed value.
template <class T>
Dataset MixtureFitter<T>::draw_sample(Index size) {
  require_room_for_mixture(size, scaling_.size(), type_);
  const Dataset drawn =
      bounded_sample(data_, std::max(least_start_rows, start_rows_per_component * size), random_);
  const Samples known = observed(drawn.x, drawn.samples);
  require(known.size() > 0, "the rows of X for a mixture or class are all NaN, or nearly all");
  return {drawn.x, {}, known, {}, {}};
}

template <class T>
Array<double> MixtureFitter<T>::first_centres(const Dataset& sample, Index size) {
  if (options_.means_init) return scaled_means(*options_.means_init, size, scaling_, "means_init");
  KMeansPlan plan = clustering_plan(size);
  plan.random_start = options_.init_params == MixtureInit::random ||
                      options_.init_params == MixtureInit::random_from_data;
  return options_.init_params == MixtureInit::kmeans
             ? fit_kmeans<T>(sample, scaling_, plan, random_).centers
             : seed_centers<T>(sample, scaling_, plan, random_);
}

// No component need be wider than the data, as it would be in a rare flag. Empty without ties.
template <class T>
std::vector<double> MixtureFitter<T>::least_variances(const Dataset& sample,
                                                      const Moments& moments) const {
  const double share = tie_share(options_);
  std::vector<double> least(scaling_.size());
  for (Index j = 0; j < length(least) && share > 0; ++j)
    least[j] = std::min(share * std::pow(rounding_step(sample, j), 2), moments.variance[j]) *
               std::pow(scaling_.inverse_scale()[j], 2);
  return map(least).isZero(0) ? std::vector<double>() : least;
}

// One step of EM from equal spheres. Very narrow ones give each row to its nearest centre, and wide
// ones give it to all.
template <class T>
FittedMixture<T> MixtureFitter<T>::plain_start(const Dataset& sample, Index size,
                                               const std::vector<double>& spread) {
  const Index features = scaling_.size();
  const Moments moments = measure(sample.x, sample.samples, Missing::allow);
  const double measured = mean_variance(moments, scaling_), variance = measured > 0 ? measured : 1;
  constexpr double rounding = std::numeric_limits<T>::epsilon() * std::numeric_limits<T>::epsilon();
  const bool soft = options_.init_params == MixtureInit::random && !options_.means_init;
  const double width = variance * (soft ? std::sqrt(2 * double(features)) : rounding);
  const Density<T> spheres(
      {type_, first_centres(sample, size), std::max<double>(width, std::numeric_limits<T>::min())},
      scaling_);
  const std::vector<double> no_floor(features);
  const MixtureSums sums = mixture_sums(sample, spheres, no_floor);

  FittedMixture<T> mixture;
  mixture.spread = spread;
  if (spread.empty()) {
    // A floor relative to the whole data would swamp tight clusters that lie far apart.
    const Gaussians bare = maximise<T>(spheres.gaussians(), sums, no_floor);
    for (Index j = 0; j < features; ++j) {
      const double within = bare.pooled_variance(j);
      mixture.spread.push_back(options_.standardize && within > 16 * rounding ? within : 1);
    }
  }
  mixture.set_floor(options_.reg_covar);
  mixture.least = least_variances(sample, moments);

  Gaussians g = mixture.free_step(spheres.gaussians(), sums);
  // EM never widens a feature that it does not see, such as one that a whole class lacks.
  for (Index j = 0; type_ != CovarianceType::spherical && j < features; ++j)
    for (Index k = 0; moments.weight[j] == 0 && k < size; ++k)
      g.variance(k, j) += options_.standardize ? 1 : variance;
  if (options_.means_init) g.means = spheres.gaussians().means;
  if (options_.weights_init)
    g.weights = checked_shares(*options_.weights_init, size, "weights_init");
  if (options_.precisions_init)
    set_covariances(g, *options_.precisions_init, true, scaling_, "precisions_init");
  mixture.density = {std::move(g), scaling_};
  return mixture;
}

// Their covariances are still free of constraints.
template <class T>
std::vector<Gaussians> MixtureFitter<T>::starts(const FittedMixture<T>& plain,
                                                const Dataset& sample, const Gaussians* smaller) {
  const Gaussians& first = plain.gaussians();
  const Index size = first.size();
  std::vector<Gaussians> all{first};
  if (size == 1 || !compares_starts(options_)) return all;
  const auto step_from = [&](std::optional<Gaussians> g) {
    if (g)
      all.push_back(
          plain.free_step(*g, mixture_sums(sample, Density<T>(*g, scaling_), plain.floor)));
  };
  step_from(raw_clusters<T>(type_, sample, scaling_, size, random_));
  step_from(whitened_clusters<T>(merged(first), sample, scaling_, size,
                                 searches_ ? whitened_restarts : 1, random_));
  if (searches_ && smaller && smaller->size() == size - 1) step_from(with_one_split(*smaller));
  return all;
}

// The best constraints under which no component collapses. Those that would are added to `banned`:
// else a run would return to them as soon as the component had widened.
template <class T>
Gaussians MixtureFitter<T>::constrain(const FittedMixture<T>& mixture, Gaussians free,
                                      const Gaussians& previous, double rows,
                                      std::vector<CovarianceType>& banned) const {
  ConstrainedCovariances covariances(std::move(free), previous, scaling_, rows);
  for (const CovarianceType constraints : covariances.ranked()) {
    if (std::count(banned.begin(), banned.end(), constraints) > 0) continue;
    Gaussians g = covariances.under(constraints);
    if (flat_components<T>(g, flat_floor(mixture)).empty()) return g;
    banned.push_back(constraints);
  }
  return covariances.under(CovarianceType::eee);
}

// A short run of EM on the sample. A search chooses the constraints anew now and then, by the BIC
// that they would have under the present responsibilities, so the BIC falls throughout.
template <class T>
typename MixtureFitter<T>::Run MixtureFitter<T>::climb(FittedMixture<T> mixture, Gaussians start,
                                                       const Dataset& sample, double rival,
                                                       std::vector<CovarianceType> banned) const {
  const double rows = per_weight_ * sample.samples.total_weight();
  const CovarianceType asked = *options_.covariance_type;
  if (searches_)
    start = constrain(mixture, start, start, rows, banned);
  else if (is_lettered(asked))
    start = ConstrainedCovariances(start, start, scaling_, rows).under(asked);
  mixture.density = {std::move(start), scaling_};
  double bic = HUGE_VAL;
  for (Index pass = 1, next_choice = first_choice_pass;; ++pass) {
    const Gaussians& present = mixture.gaussians();
    const MixtureSums sums = mixture_sums(sample, mixture.density, mixture.floor);
    const double before = std::exchange(bic, bic_of(sums, present));
    const bool ends = before - bic < least_trial_gain || is_hopeless(bic, before - bic, rival);
    if (pass == (searches_ ? search_trial_passes : trial_passes) || (ends && !searches_)) break;
    const bool chooses = searches_ && (ends || pass >= next_choice);
    Gaussians next =
        chooses ? constrain(mixture, mixture.free_step(present, sums), present, rows, banned)
                : mixture.step(sums, rows);
    if (ends && next.constraints == present.constraints) break;
    if (chooses) next_choice = choice_spacing * pass;
    mixture.density = {std::move(next), scaling_};
  }
  const bool flat = is_flat(mixture, sample);
  return {std::move(mixture), bic, {}, flat};
}

// `rival` is the lowest BIC of another size, and `smaller` the fit with one component fewer.
template <class T>
FittedMixture<T> MixtureFitter<T>::start(Index size, const std::vector<double>& spread,
                                         double rival, const Gaussians* smaller) {
  const Dataset sample = draw_sample(size);
  FittedMixture<T> mixture = plain_start(sample, size, spread);
  const std::vector<Gaussians> candidates = starts(mixture, sample, smaller);
  const bool lettered = searches_ || is_lettered(*options_.covariance_type);
  if (candidates.size() == 1 && !lettered) return mixture;

  const bool sampled = sample.samples.size() < data_.samples.size();
  if (sampled || !searches_) rival = HUGE_VAL;
  std::optional<Run> best;
  const auto improves = [&](const Gaussians& g, std::vector<CovarianceType> banned) {
    const bool sound = best && !best->flat;
    Run run = climb(mixture, g, sample, sound ? std::min(rival, best->bic) : rival, banned);
    if (best && run.rank() >= std::pair(best->flat, best->bic - clear_gain)) return false;
    best = std::move(run);
    return true;
  };
  const Gaussians* chosen = nullptr;
  for (const Gaussians& candidate : candidates)
    if (improves(candidate, {})) chosen = &candidate;
  if (!lettered) {
    mixture.density = {*chosen, scaling_};
    return mixture;
  }
  if (!searches_) return std::move(*best);

  // The responsibilities favour the constraints that made them, so the next best get their own run.
  const auto free_step = [&](const Dataset& rows) {
    return best->free_step(best->gaussians(), mixture_sums(rows, best->density, best->floor));
  };
  std::vector<CovarianceType> tried;
  while (size > 1 && length(tried) < second_chances && best->bic < rival + near_miss) {
    tried.push_back(best->gaussians().constraints);
    if (!improves(free_step(sample), tried)) break;
  }
  if (sampled) {
    tried.clear();
    const double rows = per_weight_ * data_.samples.total_weight();
    best->density = {constrain(*best, free_step(data_), best->gaussians(), rows, tried), scaling_};
  }
  return std::move(*best);
}

template Dataset MixtureFitter<float>::draw_sample(Index);
template Dataset MixtureFitter<double>::draw_sample(Index);
template FittedMixture<float> MixtureFitter<float>::plain_start(const Dataset&, Index,
                                                                const std::vector<double>&);
template FittedMixture<double> MixtureFitter<double>::plain_start(const Dataset&, Index,
                                                                  const std::vector<double>&);
template FittedMixture<float> MixtureFitter<float>::start(Index, const std::vector<double>&, double,
                                                          const Gaussians*);
template FittedMixture<double> MixtureFitter<double>::start(Index, const std::vector<double>&,
                                                            double, const Gaussians*);

}  // namespace ncfast
