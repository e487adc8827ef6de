#include "models/mixture/fitting.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "linalg/eigen.hpp"
#include "models/mixture/constraints.hpp"
#include "models/mixture/extrapolation.hpp"
#include "search/start.hpp"
#include "search/weighted_sampler.hpp"

namespace ncfast {

using namespace mixture_tuning;

template <class T>
void FittedMixture<T>::set_floor(double reg_covar) {
  floor = spread;
  for (double& variance : floor) variance *= reg_covar;
}

template <class T>
void FittedMixture<T>::adopt_constraints(const GaussianMixtureOptions& options) {
  const std::vector<Index> sizes = mixture_sizes(options);
  const CovarianceType asked = *options.covariance_type;
  require(gaussians().type == layout_of(asked) &&
              std::binary_search(sizes.begin(), sizes.end(), gaussians().size()),
          "a fit that goes on from an earlier one needs the same n_components and covariance_type");
  if (asked == CovarianceType::automatic || asked == gaussians().constraints) return;
  Gaussians g = gaussians();
  g.constraints = asked;
  density = {std::move(g), density.scaling()};
}

template <class T>
Gaussians FittedMixture<T>::free_step(const Gaussians& previous, const MixtureSums& sums) const {
  Gaussians g = maximise<T>(previous, sums, floor);
  widen(g, least);
  return g;
}

template <class T>
Gaussians FittedMixture<T>::step(const MixtureSums& sums, double rows) const {
  Gaussians g = free_step(gaussians(), sums);
  if (!is_lettered(g.constraints)) return g;
  return ConstrainedCovariances(std::move(g), gaussians(), density.scaling(), rows)
      .under(gaussians().constraints);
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
    if (!least.empty()) least[j] *= factors[j] * factors[j];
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
  if (!least.empty()) record.set_vector("least_variances", least);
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
          record.has("least_variances") ? record.vector<double>("least_variances", scaling.size())
                                        : std::vector<double>(),
          record.number("weight"),
          record.number("log_jacobian"),
          record.vector<double>("bic_path"),
          {}};
}

template <class T>
double MixtureFitter<T>::bic_of(const MixtureSums& sums, const Gaussians& gaussians) const {
  Likelihood likelihood = sums.likelihood(gaussians);
  likelihood.total *= per_weight_;
  likelihood.weight *= per_weight_;
  return likelihood.bic();
}

// Ends early if it has no hope of reaching the BIC of a `rival`.
template <class T>
typename MixtureFitter<T>::Run MixtureFitter<T>::run_em(FittedMixture<T> mixture, double rival) {
  const double rows = per_weight_ * data_.samples.total_weight();
  double last_loss = std::numeric_limits<double>::infinity();
  Extrapolation extrapolation;
  // The sums under a leap if one is on offer and is no worse, and else under the present mixture.
  const auto expect = [&](bool may_leap) {
    if (auto ahead =
            may_leap ? extrapolation.leap(mixture.gaussians(), mixture.floor) : std::nullopt) {
      if (is_lettered(ahead->constraints))
        ahead = ConstrainedCovariances(*ahead, mixture.gaussians(), scaling_, rows)
                    .under(ahead->constraints);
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
    mixture.density = {mixture.step(sums, rows), scaling_};
    const double change = std::abs(sums.loss() - last_loss);
    last_loss = sums.loss();
    const bool ends = change < fixed_point_share * driver_.limits().tol ||
                      is_hopeless(bic_of(sums, mixture.gaussians()), 2 * rows * change, rival);
    return Pass{sums.loss(), ends ? "tol" : nullptr};
  };
  driver_.run(loop, mixture.report);

  const MixtureSums sums = mixture_sums(data_, mixture.density);
  mixture.report.loss = sums.loss();
  mixture.weight = sums.weight();
  mixture.log_jacobian = sums.log_jacobian() / sums.weight();
  const double bic = bic_of(sums, mixture.gaussians());
  return {std::move(mixture), bic, {}};
}

// Whether the few rows of component `k` lie far from all the others. It is given an ordinary width,
// so that its place counts and not its narrowness.
template <class T>
bool MixtureFitter<T>::holds_outliers(Gaussians g, Index k, const Dataset& rows) const {
  if (g.weights[k] * rows.samples.count() < 1e-6) return false;
  const auto loss = [&] { return mixture_sums(rows, Density<T>(g, scaling_)).loss(); };
  const Index heaviest = std::max_element(g.weights.begin(), g.weights.end()) - g.weights.begin();
  std::copy_n(&g.covariances(heaviest, 0), g.covariances.cols(), &g.covariances(k, 0));
  const double in_place = loss();
  std::copy_n(&g.means(heaviest, 0), g.features(), &g.means(k, 0));
  return (loss() - in_place) / g.weights[k] > double(g.features()) + outlier_nats;
}

template <class T>
std::vector<double> MixtureFitter<T>::flat_floor(const FittedMixture<T>& mixture) const {
  std::vector<double> floor = mixture.spread;
  map(floor) *= std::min(options_.reg_covar, most_flat_floor);
  return floor;
}

template <class T>
bool MixtureFitter<T>::is_flat(const FittedMixture<T>& mixture, const Dataset& rows) const {
  const std::vector<Index> flat = flat_components<T>(mixture.gaussians(), flat_floor(mixture));
  return !std::all_of(flat.begin(), flat.end(),
                      [&](Index k) { return holds_outliers(mixture.gaussians(), k, rows); });
}

// The components with too few rows to have a covariance, where the data could give each enough.
template <class T>
std::vector<Index> MixtureFitter<T>::find_collapsed(const Gaussians& g) const {
  const double rows = per_weight_ * data_.samples.total_weight();
  const double least = least_component_rows(g.type, g.size(), g.features(), rows);
  std::vector<Index> found;
  for (Index k = 0; k < g.size(); ++k)
    if (g.weights[k] * rows < least && !holds_outliers(g, k, data_)) found.push_back(k);
  return found;
}

// Each reseeding starts a run of its own, so no run's likelihood falls. If none of them helps,
// the first run stands.
template <class T>
typename MixtureFitter<T>::Run MixtureFitter<T>::run_with_reseeding(FittedMixture<T> mixture,
                                                                    double rival) {
  Run first = run_em(std::move(mixture), rival);
  if (is_lettered(first.gaussians().constraints)) return first;  // A few rows borrow a covariance.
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
  const std::vector<Index> sizes = mixture_sizes(options_);
  // Where columns are collinear the floor sets the likelihood, so all sizes must have the same one.
  const std::vector<double> shared =
      spread.empty() && sizes.size() > 1
          ? plain_start(draw_sample(sizes.back()), sizes.back(), {}).spread
          : spread;
  std::optional<Run> best;
  std::optional<Gaussians> smaller;
  std::vector<double> path;
  for (const Index size : sizes) {
    const double rival = searches_ && best && !best->flat ? best->bic : HUGE_VAL;
    struct Attempt {
      Run run;
      Report report;  // Restarts may differ in their constraints, so BIC stands for their loss.
    };
    const auto attempt = [&] {
      Attempt made{
          run_with_reseeding(start(size, shared, rival, smaller ? &*smaller : nullptr), rival), {}};
      made.report.loss = made.run.bic;
      return made;
    };
    Run run = driver_.best_of(attempt).run;
    run.flat = sizes.size() > 1 && is_flat(run, data_);
    if (searches_) smaller = run.gaussians();
    path.insert(path.end(), {double(size), run.bic});
    const bool halted = run.report.halted();
    const std::string reason = run.report.stop_reason;
    const double margin =
        searches_ && best
            ? evidence_needed(run.gaussians().n_parameters(), best->gaussians().n_parameters(),
                              per_weight_ * data_.samples.total_weight())
            : 0;
    if (!best || run.rank() < std::pair(best->rank().first, best->bic - margin))
      best = std::move(run);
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
  mixture.adopt_constraints(options_);
  mixture.set_floor(options_.reg_covar);
  return run_em(std::move(mixture));
}

template struct FittedMixture<float>;
template struct FittedMixture<double>;
template class MixtureFitter<float>;
template class MixtureFitter<double>;

}  // namespace ncfast
