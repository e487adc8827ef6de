// A direction in the kernel's space is a sum of the landmarks' images with coefficients a. A row
// projects onto it as a . k(row), and its squared length is a'K a. So this is Fisher's discriminant
// on the features k(row), with K in the place of the identity.
#include "models/linear/kernel_fit.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/class_sample.hpp"
#include "data/classes.hpp"
#include "linalg/eigen.hpp"
#include "linalg/linalg.hpp"
#include "models/common/platt.hpp"
#include "models/common/trials.hpp"
#include "models/linear/class_scatter.hpp"
#include "models/linear/learner.hpp"
#include "models/linear/plan.hpp"
#include "search/cluster_means.hpp"
#include "train/log_search.hpp"

namespace ncfast {
namespace {

// The rows on which landmarks are placed and settings compared.
struct KernelSample {
  Dataset data;
  // Distinct and sorted, so that neither repeats nor the order of the rows change a fit.
  Array<double> points;
  std::vector<double> point_weights;
  std::vector<Samples> held_out;  // For each fold; none if there are too few points.

  KernelSample(const Dataset& all, Index most, Random random) : data(all) {
    const std::uint64_t seed = random.bits();
    if (all.samples.size() > most)
      data.samples = sample_with_rare_classes(all, most, random).samples;
    collect_points();
    if (points.rows() >= least_trial_rows) hold_out(Folds(data, data.scaling(), seed));
  }

  void collect_points() {
    const std::vector<double> boosts = rare_class_boosts(class_weights(data));
    std::map<std::vector<double>, double> distinct;
    walk_blocks({0, data.samples.size()}, 64, [&](Range block, Workspace& scratch) {
      const Selection rows = data.samples.rows().slice(block);
      const View<double> x = gather<double>(data.x, rows, data.scaling(), scratch);
      for (Index i = 0; i < x.rows; ++i)
        distinct[{x.row(i), x.row(i) + x.cols}] +=
            data.samples.weight(rows[i]) * boosts[data.code(rows[i])];
    });
    points = Array<double>(length(distinct), data.x.cols);
    double* next = points.begin();
    for (const auto& [row, weight] : distinct) {
      next = std::copy(row.begin(), row.end(), next);
      point_weights.push_back(weight);
    }
  }

  void hold_out(const Folds& folds) {
    constexpr Index wanted_points = 1500, least_groups = 10;
    const Index count =
        std::min<Index>(Folds::count, divide_up(wanted_points * Folds::count, points.rows()));
    const auto classes_in = [&](const Samples& samples) {
      const std::vector<Index> sizes = Strata(data, samples).sizes();
      return std::count_if(sizes.begin(), sizes.end(), [](Index size) { return size > 0; });
    };
    for (int fold = 0; fold < count && folds.groups() >= least_groups; ++fold) {
      Split split = folds.split(fold);
      if (split.validation.size() > 0 && classes_in(split.training) == classes_in(data.samples))
        held_out.push_back(std::move(split.validation));
    }
  }

  Array<double> landmarks(Landmarks method, Index count, Random random) const {
    if (method == Landmarks::kmeans)
      return cluster_means(points, point_weights, std::vector(points.cols(), 1.0), count, 1,
                           random);
    Array<double> drawn(count, points.cols());
    Index next = 0;
    for (const Index place : draw_places(points.rows(), count, random))
      map(drawn).row(next++) = map(points).row(place);
    return drawn;
  }
};

// The scatter of the kernel's values in all the rows, and in all but each fold.
class KernelScatter {
 public:
  KernelScatter(std::shared_ptr<const rbf::Basis> basis, const Dataset& data,
                const KernelSample& sample)
      : basis_(std::move(basis)), norm_(basis_->units(), basis_->units()) {
    const Index units = basis_->units();
    const auto features = [&](Selection rows, Workspace& scratch) {
      return kernel_values(*basis_, gather<double>(data.x, rows, data.scaling(), scratch), scratch);
    };
    for_blocks(units, basis_->work_per_row(), [&](Range block, Workspace& scratch) {
      copy(kernel_values(*basis_, basis_->centers().view().slice(block), scratch),
           norm_.view().slice(block));
    });
    const PaddedMatrix<double> origins = class_origins(data, features, units);
    const Buffer<double> sums = class_sums(data, features, origins.view());
    all_ = ClassScatter::from_sums(sums, origins.view());
    truths_.distinct = sample.points.rows() * length(sample.held_out) / Folds::count;
    for (const Samples& held : sample.held_out) {
      Dataset fold = data;
      fold.samples = held;
      Buffer<double> rest = class_sums(fold, features, origins.view());
      map(rest) = map(sums) - map(rest);
      Fold& kept = folds_.emplace_back(
          Fold{ClassScatter::from_sums(rest, origins.view()), {held.size(), units}});
      for_blocks(held.size(), basis_->work_per_row(), [&](Range block, Workspace& scratch) {
        copy(features(held.rows().slice(block), scratch), kept.features.view().slice(block));
      });
      for (Index i = 0; i < held.size(); ++i) {
        truths_.codes.push_back(data.code(held.rows()[i]));
        truths_.weights.push_back(held.weight(held.rows()[i]));
      }
    }
  }

  const std::vector<double>& class_weights() const { return all_.weights; }

  /// Empty if the covariance is singular.
  std::optional<Discriminants> solve(const DiscriminantOptions& options, double shrinkage) const {
    return solve(all_, options, shrinkage);
  }

  /// For scores under equal priors. Empty if there are no folds, or one is singular.
  std::optional<Calibration> calibration(double shrinkage) const {
    const Index classes = length(all_.weights);
    DiscriminantOptions scores_only;
    scores_only.n_components = 0;
    scores_only.priors = std::vector(classes, 1.0);
    HeldOutScores held = truths_;
    held.scores = Array<double>(length(held.codes), score_columns(classes));
    Index first = 0;
    for (const Fold& fold : folds_) {
      const std::optional<Discriminants> found = solve(fold.training, scores_only, shrinkage);
      if (!found) return {};
      for_blocks(fold.features.rows(), found->scores.work_per_row(),
                 [&](Range rows, Workspace& scratch) {
                   copy(found->scores.apply(fold.features.view().slice(rows), scratch),
                        held.scores.view().slice({first + rows.first, rows.count}));
                 });
      first += fold.features.rows();
    }
    if (folds_.empty()) return {};
    return platt_scaling(held, all_.weights);
  }

 private:
  struct Fold {
    ClassScatter training;
    PaddedMatrix<double> features;  // Of the held-out rows.
  };

  // The ridge covers the rounding errors of both matrices, which are singular but for them.
  std::optional<Discriminants> solve(const ClassScatter& scatter,
                                     const DiscriminantOptions& options, double shrinkage) const {
    PaddedMatrix<double> covariance = scatter.covariance();
    const double largest = map(covariance).diagonal().maxCoeff();
    map(covariance) += shrinkage * (map(norm_) - map(covariance));
    add_to_diagonal(covariance.view(), 1e-10 * (largest + shrinkage) + 1e-16);
    if (!cholesky(covariance.view())) return {};
    return Discriminants::solve(options, scatter.weights, scatter.means.view(), covariance.view(),
                                shrinkage);
  }

  std::shared_ptr<const rbf::Basis> basis_;
  PaddedMatrix<double> norm_;
  ClassScatter all_;
  std::vector<Fold> folds_;
  HeldOutScores truths_;
};

struct KernelSetting {
  Array<double> landmarks;
  double width, shrinkage;
  double loss = HUGE_VAL;
};

class KernelSearch {
 public:
  KernelSearch(const KernelFisherOptions& options, const KernelFisherPlan& plan,
               const KernelSample& sample, Random random)
      : options_(options), plan_(plan), sample_(sample), random_(random) {}

  KernelSetting run() const {
    const bool open = !options_.width || !options_.shrinkage || !options_.n_landmarks;
    if (!open || sample_.held_out.empty())
      return {landmarks(plan_.landmarks), plan_.width, plan_.shrinkage};
    Index count = plan_.pilot_landmarks;
    KernelSetting best =
        scan({landmarks(count), plan_.width, options_.shrinkage.value_or(plan_.first_shrinkage)});
    while (count < plan_.landmarks) {
      count = options_.n_landmarks ? plan_.landmarks : std::min(2 * count, plan_.landmarks);
      KernelSetting more{landmarks(count), best.width, best.shrinkage};
      more = count <= plan_.most_searched_landmarks ? with_best_width(more)
                                                    : with_best_shrinkage(more);
      const bool pays = more.loss < (1 - plan_.least_gain) * best.loss;
      if (more.loss < best.loss || options_.n_landmarks) best = std::move(more);
      if (!pays) break;
    }
    return best;
  }

 private:
  Array<double> landmarks(Index count) const {
    return sample_.landmarks(options_.landmarks, count, random_);
  }

  KernelSetting with_best_shrinkage(KernelSetting setting) const {
    const KernelScatter scatter(landmark_basis(setting.landmarks, options_.kernel, setting.width),
                                sample_.data, sample_);
    setting.loss = HUGE_VAL;
    const auto loss = [&](double shrinkage) {
      const std::optional<Calibration> found = scatter.calibration(shrinkage);
      if (found && found->loss < setting.loss) {
        setting.loss = found->loss;
        setting.shrinkage = shrinkage;
      }
      return found ? found->loss : HUGE_VAL;
    };
    if (options_.shrinkage)
      loss(*options_.shrinkage);
    else
      minimise_on_log_scale(loss, setting.shrinkage, plan_.shrinkage_step, plan_.least_shrinkage,
                            1);
    return setting;
  }

  // Returns the loss at `width`, and takes it into `best` if that is lower.
  double try_width(KernelSetting& best, double width, double shrinkage) const {
    const KernelSetting tried = with_best_shrinkage({best.landmarks, width, shrinkage});
    if (tried.loss < best.loss) best = tried;
    return tried.loss;
  }

  KernelSetting with_best_width(KernelSetting best) const {
    if (options_.width) return with_best_shrinkage(best);
    const auto loss = [&](double width) {
      const bool known = width == best.width && std::isfinite(best.loss);
      return known ? best.loss : try_width(best, width, best.shrinkage);
    };
    minimise_on_log_scale(loss, best.width, plan_.width_step, plan_.width / plan_.width_range,
                          plan_.width * plan_.width_range);
    return best;
  }

  KernelSetting scan(KernelSetting best) const {
    const double shrinkage = best.shrinkage;
    for (const double factor : plan_.width_scan)
      if (!options_.width) try_width(best, factor * plan_.width, shrinkage);
    return with_best_width(best);
  }

  const KernelFisherOptions& options_;
  const KernelFisherPlan& plan_;
  const KernelSample& sample_;
  Random random_;
};

// The calibration is for the classes' shares of the rows. Bayes' rule carries it to other priors.
void calibrate_scores(Discriminants& found, const Calibration& logits,
                      const std::vector<double>& class_weights) {
  const Index inputs = found.scores.inputs(), units = found.scores.units();
  const LinearMap scores = found.scores.in_raw_units(Scaling(inputs));
  const auto shift = [&](Index c) {
    if (found.priors[c] == 0) return 0.0;
    const double prior = std::log(found.priors[c]);
    return prior - logits.scale * prior - std::log(class_weights[c]) +
           std::log(map(class_weights).sum());
  };
  Array<double> layer(units, inputs + 1);
  map(layer).leftCols(inputs) = logits.scale * map(scores.coef);
  for (Index k = 0; k < units; ++k)
    layer(k, inputs) = logits.scale * scores.intercept[k] + logits.offsets[k] +
                       (units == 1 ? shift(1) - shift(0) : shift(k));
  found.scores = {layer.view(), inputs};
}

}  // namespace

KernelFit fit_kernel_fisher(const KernelFisherOptions& options, const Dataset& data) {
  const Index classes = data.classes.size();
  const Index most = std::min(data.samples.size(), options.n_landmarks.value_or(0));
  require_memory(80.0 * double(most) * double(most + classes + data.x.cols),
                 join("a kernel discriminant on ", most, " landmarks"), "lower n_landmarks");
  Random random = Random::from_seed(options.random_state);
  const KernelSample sample(data, kernel_fisher_rows(options), random.fork());
  const KernelFisherPlan plan =
      plan_kernel_fisher(options, summarise_inputs(data), sample.points.rows());
  check_options(options, classes, plan.landmarks);

  KernelSetting setting = KernelSearch(options, plan, sample, random).run();
  const auto basis = landmark_basis(std::move(setting.landmarks), options.kernel, setting.width);
  const KernelScatter scatter(basis, data, sample);
  std::optional<Discriminants> found = scatter.solve(options, setting.shrinkage);
  require(found.has_value(), "the covariance within classes is singular; raise shrinkage");
  if (const std::optional<Calibration> logits = scatter.calibration(setting.shrinkage))
    calibrate_scores(*found, *logits, scatter.class_weights());
  return {basis, std::move(*found)};
}

std::shared_ptr<const rbf::Basis> landmark_basis(Array<double> landmarks, RbfKernel kernel,
                                                 double width) {
  require(width >= 1e-150 && width <= 1e150, "width must lie between 1e-150 and 1e150; got ",
          width);
  rbf::Widths widths{std::vector<double>(landmarks.rows(), width),
                     std::vector<double>(landmarks.cols(), 1.0)};
  return std::make_shared<const rbf::Basis>(kernel, std::move(landmarks), std::move(widths),
                                            rbf::Tail());
}

View<double> kernel_values(const rbf::Basis& basis, View<const double> x, Workspace& scratch) {
  const View<double> values = scratch.matrix<double>(x.rows, basis.units());
  basis.activations(x, {0, basis.units()}, values, scratch);
  return values;
}

}  // namespace ncfast
