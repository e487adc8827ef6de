#include "models/mixture/fitting.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/bounded_sample.hpp"
#include "data/split.hpp"
#include "models/mixture/extrapolation.hpp"
#include "search/lloyd.hpp"
#include "search/start.hpp"
#include "search/weighted_sampler.hpp"

namespace ncfast {
namespace {

using namespace mixture_tuning;

// Moves component `k` beside `donor`, and shares the donor's weight between them. They part along
// the donor's widest feature.
void split(Gaussians& g, Index donor, Index k) {
  Index widest = 0;
  for (Index j = 1; j < g.features(); ++j)
    if (g.variance(donor, j) > g.variance(donor, widest)) widest = j;
  const double deviation = std::sqrt(g.variance(donor, widest));
  for (Index j = 0; j < g.features(); ++j) {
    const double step = g.dense()     ? g.matrix(donor)(widest, j) / deviation
                        : j == widest ? deviation
                                      : 0;
    g.means(k, j) = g.means(donor, j) + step;
    g.means(donor, j) -= step;
  }
  std::copy_n(&g.covariances(donor, 0), g.covariances.cols(), &g.covariances(k, 0));
  g.weights[donor] = g.weights[k] = (g.weights[donor] + g.weights[k]) / 2;
}

}  // namespace

template <class T>
void FittedMixture<T>::set_floor(double reg_covar) {
  floor = spread;
  for (double& variance : floor) variance *= reg_covar;
}

template <class T>
void FittedMixture<T>::rescale(const Scaling& to) {
  const Scaling& from = density.scaling();
  std::vector<double> factors(to.size());
  for (Index j = 0; j < to.size(); ++j) {
    const double factor = from.scale()[j] / to.scale()[j];
    log_jacobian -= std::log(factor);
    factors[j] = std::clamp(factor, 1 / most_rescaling, most_rescaling);
    spread[j] *= factors[j] * factors[j];
    floor[j] *= factors[j] * factors[j];
  }
  Gaussians g = gaussians();
  g.means = to_scaled(to_raw(std::move(g.means), from), to);
  scale_covariances(g, factors);
  density = {std::move(g), to};
}

template <class T>
void FittedMixture<T>::write(Record& record) const {
  gaussians().write(record);
  record.set_vector("spread", spread);
  record.set_vector("floor", floor);
  record.set_number("weight", weight);
  record.set_number("log_jacobian", log_jacobian);
  record.set_vector("bic_path", bic_path);
}

template <class T>
FittedMixture<T> FittedMixture<T>::read(const Record& record, const Scaling& scaling) {
  require(record.number("weight") > 0, "'weight' must be positive");
  return {Density<T>(Gaussians::read(record, scaling.size()), scaling),
          record.vector<double>("spread", scaling.size()),
          record.vector<double>("floor", scaling.size()),
          record.number("weight"),
          record.number("log_jacobian"),
          record.vector<double>("bic_path"),
          {}};
}

void require_same_shape(const MixtureOptions& options, const Gaussians& gaussians) {
  const std::vector<Index> sizes = mixture_sizes(options);
  require(gaussians.type == options.covariance_type &&
              std::binary_search(sizes.begin(), sizes.end(), gaussians.size()),
          "a fit that goes on from an earlier one needs the same n_components and covariance_type");
}

// A bounded number of rows that have an observed value.
template <class T>
Dataset MixtureFitter<T>::draw_sample(Index size) {
  const Dataset drawn =
      bounded_sample(data_, std::max(least_start_rows, start_rows_per_component * size), random_);
  const Samples known = observed(drawn.x, drawn.samples);
  require(known.size() > 0, "the rows of X for a mixture or class are all NaN, or nearly all");
  return {drawn.x, {}, known, {}, {}};
}

template <class T>
Array<double> MixtureFitter<T>::first_centres(const Dataset& sample, Index size) {
  if (options_.means_init) return scaled_means(*options_.means_init, size, scaling_, "means_init");
  KMeansPlan plan;
  plan.n_clusters = size;
  plan.limits.max_iter = kmeans_passes;
  plan.missing = Missing::allow;
  plan.random_start = options_.init_params == MixtureInit::random ||
                      options_.init_params == MixtureInit::random_from_data;
  return options_.init_params == MixtureInit::kmeans
             ? fit_kmeans<T>(sample, scaling_, plan, random_).centers
             : seed_centers<T>(sample, scaling_, plan, random_);
}

// One step of EM from equal spheres. Very narrow ones give each row to its nearest centre, and wide
// ones give it to all.
template <class T>
FittedMixture<T> MixtureFitter<T>::start(Index size, const std::vector<double>& spread) {
  const Index features = scaling_.size();
  const CovarianceType type = options_.covariance_type;
  require_memory(
      128.0 * double(size) * double(features + 32) * double(is_dense(type) ? features : 1),
      join("a mixture of ", size, " components in ", features, " features"),
      "use fewer components, or covariance_type 'diag'");
  const Dataset sample = draw_sample(size);
  const Moments moments = measure(sample.x, sample.samples, Missing::allow);
  const double measured = mean_variance(moments, scaling_), variance = measured > 0 ? measured : 1;
  constexpr double rounding = std::numeric_limits<T>::epsilon() * std::numeric_limits<T>::epsilon();
  const bool soft = options_.init_params == MixtureInit::random && !options_.means_init;
  const double width = variance * (soft ? std::sqrt(2 * double(features)) : rounding);
  const Density<T> spheres(
      {type, first_centres(sample, size), std::max<double>(width, std::numeric_limits<T>::min())},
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

  Gaussians g = maximise<T>(spheres.gaussians(), sums, mixture.floor);
  // EM never widens a feature that it does not see, such as one that a whole class lacks.
  for (Index j = 0; type != CovarianceType::spherical && j < features; ++j)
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

template <class T>
typename MixtureFitter<T>::Run MixtureFitter<T>::run_em(FittedMixture<T> mixture) {
  double last_loss = std::numeric_limits<double>::infinity();
  Extrapolation extrapolation;
  // The sums under a leap if one is on offer and is no worse, and else under the present mixture.
  const auto expect = [&](bool may_leap) {
    if (auto ahead =
            may_leap ? extrapolation.leap(mixture.gaussians(), mixture.floor) : std::nullopt) {
      Density<T> trial(std::move(*ahead), scaling_);
      MixtureSums sums = mixture_sums(data_, trial, mixture.floor);
      if (sums.loss() < last_loss) {
        mixture.density = std::move(trial);
        return sums;
      }
      extrapolation.overshot();
    }
    return mixture_sums(data_, mixture.density, mixture.floor);
  };
  Loop loop;
  loop.loss_floor = 1;  // A log-density passes through zero.
  loop.pass = [&](Index done) {
    const MixtureSums sums = expect(!options_.tol && done >= plain_passes);
    mixture.density = {maximise<T>(mixture.gaussians(), sums, mixture.floor), scaling_};
    const double change = std::abs(sums.loss() - last_loss);
    last_loss = sums.loss();
    return Pass{sums.loss(), change < fixed_point_share * driver_.limits().tol ? "tol" : nullptr};
  };
  driver_.run(loop, mixture.report);

  const MixtureSums sums = mixture_sums(data_, mixture.density);
  mixture.report.loss = sums.loss();
  mixture.weight = sums.weight();
  mixture.log_jacobian = sums.log_jacobian() / sums.weight();
  Likelihood likelihood = sums.likelihood(mixture.gaussians());
  // Weights that sum to less than the rows, such as shares of 1, do not make the data scarcer.
  const double per_weight = data_.samples.count() / data_.samples.total_weight();
  likelihood.total *= per_weight;
  likelihood.weight *= per_weight;
  return {std::move(mixture), likelihood.bic(), {}};
}

// Whether the few rows of component `k` lie far from all the others. It is given an ordinary width,
// so that its place counts and not its narrowness.
template <class T>
bool MixtureFitter<T>::holds_outliers(Gaussians g, Index k) const {
  if (g.weights[k] * data_.samples.count() < 1e-6) return false;
  const auto loss = [&] { return mixture_sums(data_, Density<T>(g, scaling_)).loss(); };
  const Index heaviest = std::max_element(g.weights.begin(), g.weights.end()) - g.weights.begin();
  std::copy_n(&g.covariances(heaviest, 0), g.covariances.cols(), &g.covariances(k, 0));
  const double in_place = loss();
  std::copy_n(&g.means(heaviest, 0), g.features(), &g.means(k, 0));
  return (loss() - in_place) / g.weights[k] > double(g.features()) + outlier_nats;
}

// The components with too few rows to have a covariance, where the data could give each enough.
template <class T>
std::vector<Index> MixtureFitter<T>::find_collapsed(const Gaussians& g) const {
  const double rows = data_.samples.count();
  const double least = least_component_rows(g.type, g.size(), g.features(), rows);
  std::vector<Index> found;
  for (Index k = 0; k < g.size(); ++k)
    if (g.weights[k] * rows < least && !holds_outliers(g, k)) found.push_back(k);
  return found;
}

// Each reseeding starts a run of its own, so no run's likelihood falls. If none of them helps,
// the first run stands.
template <class T>
typename MixtureFitter<T>::Run MixtureFitter<T>::run_with_reseeding(FittedMixture<T> mixture) {
  Run first = run_em(std::move(mixture));
  first.collapsed = find_collapsed(first.gaussians());
  if (first.collapsed.empty() || !first.report.converged) return first;
  for (int attempt = 0; attempt < reseeding_attempts; ++attempt) {
    Gaussians g = first.gaussians();
    for (const Index k : first.collapsed) {
      const Index donor = WeightedSampler(g.weights).draw(random_);
      if (donor != k) split(g, donor, k);
    }
    FittedMixture<T> reseeded = first;
    reseeded.density = {std::move(g), scaling_};
    reseeded.report = {};
    Run next = run_em(std::move(reseeded));
    if (next.report.halted()) {
      first.report.stop_reason = next.report.stop_reason;
      break;
    }
    next.collapsed = find_collapsed(next.gaussians());
    if (next.collapsed.size() < first.collapsed.size()) return next;
  }
  return first;
}

template <class T>
FittedMixture<T> MixtureFitter<T>::fit(const std::vector<double>& spread) {
  // A collapsed component's likelihood is an artefact of the floor, so such a fit comes last.
  const auto rank = [](const Run& run) { return std::pair(!run.collapsed.empty(), run.bic); };
  std::optional<Run> best;
  std::vector<double> path;
  for (const Index size : mixture_sizes(options_)) {
    Run run = driver_.best_of([&] { return run_with_reseeding(start(size, spread)); });
    path.insert(path.end(), {double(size), run.bic});
    const bool halted = run.report.halted();
    const std::string reason = run.report.stop_reason;
    if (!best || rank(run) < rank(*best)) best = std::move(run);
    if (!halted) continue;
    best->report.stop_reason = reason;
    best->report.converged = false;
    break;
  }
  best->bic_path = std::move(path);
  return std::move(*best);
}

template <class T>
FittedMixture<T> MixtureFitter<T>::resume(FittedMixture<T> mixture) {
  require_same_shape(options_, mixture.gaussians());
  mixture.set_floor(options_.reg_covar);
  return run_em(std::move(mixture));
}

template struct FittedMixture<float>;
template struct FittedMixture<double>;
template class MixtureFitter<float>;
template class MixtureFitter<double>;

}  // namespace ncfast
