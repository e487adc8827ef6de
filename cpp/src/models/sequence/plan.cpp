#include "models/sequence/plan.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "train/names.hpp"

namespace ncfast {
namespace {

// A small set still gets several steps a pass. A batch fills a product's tiles from about 4 spans.
constexpr double batches_per_pass = 16, least_batch = 4, most_batch = 32;

// Gates keep the gradient tame, so such cells bear a higher peak than plain units do.
constexpr double constant_rate = 3e-3, plain_peak_rate = 3e-3, gated_peak_rate = 1e-2;

// A small set needs a few thousand steps of the weights, however many passes those take.
constexpr double wanted_steps = 2000, most_passes = 1000;
// A larger one needs enough passes, and fewer of those as they come to hold plenty of steps.
constexpr double enough_passes = 30, plentiful_steps = 6e4, fewest_passes = 5;
constexpr double full_batch_iterations = 300;

// A fit stays within this many operations, unless that would leave the network hardly trained.
constexpr double work_budget = 1e12, assured_passes = 10, assured_iterations = 100;

}  // namespace

SolverDefaults plan_sequence_fit(const SequenceOptions& options, const SequencePlan& network,
                                 Start start, const SpanSummary& spans) {
  SolverDefaults defaults;
  defaults.solver = solver_for(options, start, Solver::adam);
  const bool minibatches = uses_minibatches(defaults.solver);
  require(defaults.solver != Solver::lm && !options.evidence,
          "solver='lm' and alpha='evidence' need a Jacobian, which networks over sequences do not "
          "supply; use 'adam' or 'lbfgs' with a number for alpha");
  require(minibatches || !network.truncation, "solver='", name_of(defaults.solver, solver_names),
          "' needs the exact gradient, so truncation must be None; or use 'sgd' or 'adam'");

  const auto count = double(spans.count);
  const bool gated = network.structure.cell.value_or(Cell::elman) != Cell::elman;
  defaults.clip_norm = options.clip_norm.value_or(0);
  defaults.batch_size = Index(std::clamp(count / batches_per_pass, least_batch, most_batch));
  defaults.learning_rate = constant_rate;
  defaults.peak_learning_rate = gated ? gated_peak_rate : plain_peak_rate;

  const double batches =
      std::ceil(count / double(options.batch_size.value_or(defaults.batch_size)));
  const double steps = batches * double(spans.steps_per_batch);
  const double least = std::clamp(plentiful_steps / steps, fewest_passes, enough_passes);
  const double wanted =
      minibatches ? std::clamp(wanted_steps / steps, least, most_passes) : full_batch_iterations;
  const double affordable = std::max(work_budget / (count * spans.work_per_span),
                                     minibatches ? assured_passes : assured_iterations);
  defaults.max_iter = Index(std::min(wanted, affordable));
  return defaults;
}

}  // namespace ncfast
