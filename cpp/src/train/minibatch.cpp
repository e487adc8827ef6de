// SGD and Adam: the epochs, the schedules and the recovery from divergence. The arithmetic of a
// step is the kernels' UpdateRule.
#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/row_order.hpp"
#include "data/rows.hpp"
#include "linalg/eigen.hpp"
#include "train/solvers.hpp"

namespace ncfast {
namespace {

struct Diverged {};

template <class T>
class MinibatchSolver {
 public:
  MinibatchSolver(const SettledFit<T>& fit, Parameters<T>& parameters)
      : fit_(fit),
        options_(fit.options),
        objective_(fit.objective),
        samples_(objective_.samples()),
        p_(parameters),
        adam_(parameters.choices.solver == Solver::adam) {
    p_.keep_moments(adam_ ? 2 : 1);
    Random fixed;
    probe_ = draw_rows(samples_, Index(std::clamp(3e7 / objective_.work_per_sample(), 16.0, 256.0)),
                       fixed);
    const double loss = probe_loss();
    require(std::isfinite(loss), "the loss overflows before training; use standardize=True");
    // A stream's first row says little about how large a loss is normal.
    if (p_.untrained_loss == 0) p_.untrained_loss = fit.streaming ? std::max(loss, 1.0) : loss;
    tolerable_loss_ = std::max({std::abs(loss), std::abs(p_.untrained_loss), 1e-3});
  }

  /// Returns the probe's loss. Throws Diverged, rather than end much worse than an untrained model.
  double run(Report& report) {
    Loop loop = fit_.loop;
    loop.pass = [&](Index done) { return epoch(done); };
    loop.signature = [&] { return probe_loss(); };
    if (fit_.schedule == Schedule::adaptive)
      loop.on_plateau = [&] {
        if (p_.rate_factor * p_.choices.learning_rate_init <= 1e-6) return false;
        p_.rate_factor /= 5;
        return true;
      };
    fit_.driver.run(loop, report);
    const double loss = probe_loss();
    if (!(loss <= 2 * tolerable_loss_)) throw Diverged{};
    return loss;
  }

 private:
  // An outlier's loss is still there after the pass; that of a passing blow-up is not.
  bool due_to_outliers(double mean_loss) {
    if (mean_loss > 2 * lasting_loss_)
      lasting_loss_ =
          objective_.sum(p_.data(), samples_.rows(), false).back() / samples_.total_weight();
    return mean_loss <= 2 * lasting_loss_;
  }

  double probe_loss() const {
    const Selection rows(probe_.data(), length(probe_));
    return objective_.sum(p_.data(), rows, false).back() / summed_weight(samples_, rows);
  }

  double penalty() const {
    double squares = 0;
    for (const Segment& segment : p_.layout.segments()) {
      using Values = Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, 1>>;
      if (segment.decays && p_.choices.alpha > 0)
        squares += Values(p_.data() + segment.offset, segment.rows * segment.stride).squaredNorm();
    }
    return p_.choices.alpha / 2 * squares;
  }

  // `progress` runs from 0 to 1 over the whole fit.
  double annealing(double progress) const {
    constexpr double ramp = 0.05, pi = 3.141592653589793;
    if (fit_.schedule != Schedule::cosine) return 1;
    return std::min(1.0, 0.1 + progress / ramp) * (1 + std::cos(pi * progress)) / 2;
  }

  Pass epoch(Index done) {
    RowOrder order(samples_, objective_.features(), options_.shuffle, p_.random);
    const Index size = p_.choices.batch_size, batches = divide_up(samples_.size(), size);
    const Index max_iter = fit_.driver.limits().max_iter;
    const Index poll_every = Index(1e7 / (objective_.work_per_sample() * double(size) + 1e5)) + 1;
    const double mean_weight = samples_.total_weight() / double(samples_.size());
    double rate = p_.rate_factor * p_.choices.learning_rate_init;
    if (fit_.schedule == Schedule::invscaling)
      rate /= std::pow(p_.samples_seen + 1, options_.power_t);

    Step<T> step;
    step.clip_norm = fit_.clip_norm;
    step.rule.adam = adam_;
    step.rule.nesterov = options_.nesterovs_momentum;
    step.rule.momentum = T(adam_ ? options_.beta_1 : options_.momentum);
    step.rule.beta_2 = T(options_.beta_2);
    step.rule.epsilon = T(options_.epsilon);
    step.rule.moment_offset = p_.layout.size();
    // The shares of Adam's moments that still come from their zero start.
    double stale_1 = std::pow(options_.beta_1, double(p_.steps));
    double stale_2 = std::pow(options_.beta_2, double(p_.steps));

    const double first_penalty = penalty();
    double loss = 0;
    for (Index b = 0; b < batches; ++b) {
      const Selection batch = order.take(size);
      const double scale = 1 / (mean_weight * double(batch.count));
      step.rule.scale = T(scale);
      step.rule.decay = T(scale * p_.choices.alpha);
      step.next = order.coming();
      const Index stages = objective_.steps_for(batch);
      for (step.stage = 0; step.stage < stages; ++step.stage, ++p_.steps) {
        stale_1 *= options_.beta_1;
        stale_2 *= options_.beta_2;
        const double unbiasing = adam_ ? std::sqrt(1 - stale_2) / (1 - stale_1) : 1;
        const double batches_done = double(b) + double(step.stage) / double(stages);
        const double progress = (double(done) + batches_done / double(batches)) / double(max_iter);
        step.rule.rate = T(rate * unbiasing * annealing(progress));
        step.noise = p_.random.bits() | 1;
        loss += objective_.descend(p_.data(), batch, step);
        if (!std::isfinite(loss)) throw Diverged{};
      }
      if (b % poll_every == 0) check_interrupt();
    }
    p_.samples_seen += double(samples_.size());

    // Rare outliers that the probe missed may lift the mean loss, but not the probe's as well.
    const double mean_loss = loss / samples_.total_weight();
    if (mean_loss > 4 * tolerable_loss_ &&
        (!(probe_loss() <= tolerable_loss_) ||
         (mean_loss > 1e4 * tolerable_loss_ && !due_to_outliers(mean_loss))))
      throw Diverged{};
    // Every batch adds the penalty; it is interpolated, to save a pass over the weights each step.
    const double penalties =
        (double(batches + 1) * first_penalty + double(batches - 1) * penalty()) / 2;
    const bool annealed = fit_.schedule == Schedule::cosine && done + 1 == max_iter;
    if (!std::isfinite(penalties)) throw Diverged{};
    return {mean_loss + penalties / samples_.total_weight(), annealed ? "schedule" : nullptr};
  }

  const SettledFit<T>& fit_;
  const GradientOptions& options_;
  const Objective<T>& objective_;
  const Samples& samples_;
  Parameters<T>& p_;
  const bool adam_;
  RowIds probe_;
  double tolerable_loss_, lasting_loss_ = 0;
};

}  // namespace

template <class T>
void train_on_minibatches(SettledFit<T> fit, Parameters<T>& parameters, Report& report) {
  retry_at_lower_rates(parameters, report, [&]() -> std::optional<double> {
    try {
      return MinibatchSolver<T>(fit, parameters).run(report);
    } catch (const Diverged&) {
      return std::nullopt;
    }
  });
}

template void train_on_minibatches(SettledFit<float>, Parameters<float>&, Report&);
template void train_on_minibatches(SettledFit<double>, Parameters<double>&, Report&);

}  // namespace ncfast
