// A table's shape does not tell how noisy it is, and that decides both the decay and the solver.
// Short trial fits find out.
#include <algorithm>

#include "base/parallel.hpp"
#include "models/mlp/defaults.hpp"
#include "models/mlp/state.hpp"

namespace ncfast {
namespace {

constexpr Index most_trial_rows = 5000;

bool asks_for_minibatches(const MlpOptions& options) {
  return options.batch_size || options.learning_rate || options.learning_rate_init ||
         options.dropout || options.input_noise || options.layer_learning_rates;
}

MlpOptions trial_options(MlpOptions options, Solver solver, Index rows) {
  options.solver = solver;
  options.early_stopping = true;
  options.validation_fraction = 0.2;
  options.learning_rate = Schedule::cosine;
  options.max_iter = solver == Solver::lm ? 40 : std::clamp<Index>(25000 / rows, 8, 200);
  options.n_init = 1;
  options.tol.reset();
  options.n_iter_no_change.reset();
  options.callback = nullptr;
  if (options.max_time) *options.max_time /= 4;
  return options;
}

}  // namespace

template <class T>
Hints audition(const MlpOptions& options, const Dataset& data) {
  const bool plain_regression =
      data.classes.size() == 0 && options.standardize &&
      options.loss.value_or(Loss::squared_error) == Loss::squared_error &&
      options.output_activation.value_or(Activation::identity) == Activation::identity;
  if (!plain_regression || options.solver || options.alpha || options.evidence ||
      options.max_iter.value_or(50) < 50 || data.samples.size() < 20)
    return {};

  MlpOptions seeded = options;  // Both trials must hold out the same rows.
  Random random = Random::from_seed(options.random_state);
  seeded.random_state = std::int64_t(random.bits() >> 1);
  Dataset sample = data;
  sample.samples = data.samples.subset(draw_rows(data.samples, most_trial_rows, random));
  sample.validation = nullptr;

  const Index rows = sample.samples.size();
  const MlpOptions trials[] = {trial_options(seeded, Solver::adam, rows),
                               trial_options(seeded, Solver::lm, rows)};
  const auto suits_lm = [&] {
    if (asks_for_minibatches(options)) return false;
    const MlpPlan plan = plan_mlp(trials[1], data, Start::fresh, 0, nullptr, {});
    const double weights = count_weights(plan.structure.layer_sizes);
    const double residuals = double(data.samples.size()) * double(data.y.cols);
    return weights <= 600 && residuals * weights * weights <= 3e8;
  };
  double noise[] = {1, 1};
  parallel_for(suits_lm() ? 2 : 1, 1e9, [&](Index i) {
    Report report;
    train_mlp<T>(trials[i], sample, Start::fresh, 0, nullptr, report);
    const std::vector<double> losses = report.validation_loss_curve.values();
    noise[i] =
        std::min(1.0, 2 * *std::min_element(losses.begin(), losses.end()) / double(data.y.cols));
  });
  // Adam gains more from its full run than from this short one, so it takes a clear win to oust it.
  return {noise[1] < noise[0] / 2 ? Solver::lm : Solver::adam, std::min(noise[0], noise[1]), {}};
}

template Hints audition<float>(const MlpOptions&, const Dataset&);
template Hints audition<double>(const MlpOptions&, const Dataset&);

}  // namespace ncfast
