// Kohonen's rules: LVQ1, OLVQ1, LVQ2.1 and LVQ3.
#include "base/blocks.hpp"
#include "data/row_order.hpp"
#include "models/lvq/lvq_rules.hpp"

namespace ncfast {
namespace {

template <class T>
class OnlineLearner {
 public:
  OnlineLearner(const LvqTask<T>& task, const LvqState<T>& state, Parameters<T>& parameters)
      : task_(task),
        options_(task.options),
        state_(state),
        p_(parameters),
        prototypes_(parameters[state.prototypes]),
        distances_(padded<T>(prototypes_.size())),
        annealed_(task.plan.annealed),
        window_(T(std::pow((1 - options_.window) / (1 + options_.window), 2))),
        reach_(T(task.plan.reach)) {}

  void run(Driver& driver, Report& report) {
    Loop loop;
    loop.pass = [&](Index done) { return pass(done, driver.limits().max_iter); };
    loop.signature = [&] { return signature_of(task_.rows.training); };
    if (task_.rows.validates())
      stop_early(loop, p_.values,
                 [&] { return state_.error_rate(p_.data(), task_.rows.validation); });
    if (options_.learning_rate == Schedule::adaptive)
      loop.on_plateau = [&] { return (p_.rate_factor /= 5) > 1e-4; };
    driver.run(loop, report);
  }

 private:
  // The loss is the share of rows whose winner was wrong when they were presented.
  Pass pass(Index done, Index passes) {
    const Dataset& data = task_.rows.training;
    RowOrder order(data.samples, data.x.cols, options_.shuffle, p_.random);
    const double count = double(data.samples.size()),
                 mean_weight = data.samples.total_weight() / count;
    double rate = p_.rate_factor * p_.choices.learning_rate_init, errors = 0;
    if (options_.learning_rate == Schedule::invscaling)
      rate /= std::pow(p_.samples_seen + 1, options_.power_t);

    const double work = double(prototypes_.size()) * double(prototypes_.features());
    walk_blocks({0, data.samples.size()}, work < 1e5 ? 32 : 4,
                [&](Range block, Workspace& scratch) {
                  const Selection rows = order.take(block.count);
                  const View<T> x = gather<T>(data.x, rows, state_.frame, scratch, Missing::allow);
                  for (Index i = 0; i < rows.count; ++i) {
                    const double weight = data.samples.weight(rows[i]);
                    const double progress =
                        (double(done) + double(block.first + i) / count) / double(passes);
                    if (!present(x.row(i), data.code(rows[i]), T(rate * annealing(progress)),
                                 T(weight / mean_weight)))
                      errors += weight;
                  }
                });
    p_.samples_seen += count;
    copy(prototypes_.values().view(), p_[state_.prototypes]);
    return {errors / data.samples.total_weight(),
            annealed_ && done + 1 == passes ? "schedule" : nullptr};
  }

  double annealing(double progress) const {
    if (!annealed_ || state_.rule == LvqRule::olvq1) return 1;
    return options_.learning_rate ? (1 + std::cos(3.141592653589793 * progress)) / 2 : 1 - progress;
  }

  // Returns whether the winner was right.
  bool present(const T* x, int code, T rate, T weight) {
    if (state_.rule == LvqRule::lvq1 || state_.rule == LvqRule::olvq1) {
      const Winner<T> winner = prototypes_.nearest(x, distances_.data());
      const bool right = state_.codes[winner.index] == code;
      if (state_.rule == LvqRule::lvq1) {
        move(winner, x, right, rate * weight);
        return right;
      }
      // This keeps the influence of all the rows that a prototype has won alike.
      T& own = p_[state_.rates](0, winner.index);
      if (!(own > 0 && own <= rate)) own = rate;
      const T step = move(winner, x, right, own * weight);
      own = std::min(rate, own / (1 + step));
      return right;
    }
    const auto [first, second] = prototypes_.nearest_two(x, distances_.data());
    const bool right = state_.codes[first.index] == code;
    if (second.index < 0) return right;
    const bool second_right = state_.codes[second.index] == code;
    const bool border = right != second_right && first.distance > window_ * second.distance;
    const bool inside = right && second_right && state_.rule == LvqRule::lvq3;
    if (border || inside) {
      const T step = rate * weight * (inside ? T(options_.same_class_rate) : 1);
      move(first, x, right, step);
      move(second, x, second_right, step);
    }
    return right;
  }

  // Returns the signed step.
  T move(Winner<T> winner, const T* x, bool towards, T size) {
    const T sign = towards ? 1 : winner.distance < reach_ ? -1 : 0;
    const T step = sign * std::min<T>(size, 1);
    prototypes_.move(winner.index, x, step);
    return step;
  }

  const LvqTask<T>& task_;
  const LvqOptions& options_;
  const LvqState<T>& state_;
  Parameters<T>& p_;
  Prototypes<T> prototypes_;
  Buffer<T> distances_;
  const bool annealed_;
  const T window_, reach_;  // In squared distances.
};

}  // namespace

template <class T>
void train_online(const LvqTask<T>& task, LvqState<T>& state, Report& report) {
  state.parameters.choices = {Solver::sgd, 0, 1, task.plan.rate, 0};
  Driver driver(task.options, task.plan.limits, task.start == Start::partial);
  const auto train = [&](Parameters<T>& trained, Report& history) {
    OnlineLearner<T>(task, state, trained).run(driver, history);
  };
  fit_best(driver, task.initialise, state.parameters, report, train);
}

template void train_online(const LvqTask<float>&, LvqState<float>&, Report&);
template void train_online(const LvqTask<double>&, LvqState<double>&, Report&);

}  // namespace ncfast
