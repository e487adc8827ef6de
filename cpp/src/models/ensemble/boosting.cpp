// SAMME and AdaBoost.R2 are one algorithm on row losses from 0 to 1; a regressor counts as two
// classes.
#include <cmath>
#include <ncfast/boosting.hpp>
#include <ncfast/mlp.hpp>

#include "data/balance.hpp"
#include "data/classes.hpp"
#include "io/fields.hpp"
#include "models/common/answers.hpp"
#include "models/common/temperature.hpp"
#include "models/ensemble/search.hpp"
#include "train/trainer.hpp"

namespace ncfast {
namespace {

MlpOptions weak_network(const Dataset& data) {
  MlpOptions options;
  options.hidden_layer_sizes = std::vector<Index>{32};
  options.solver = Solver::adam;
  options.learning_rate = Schedule::cosine;
  options.learning_rate_init = 0.02;
  options.encoding = Encoding::robust;
  options.dropout = options.input_noise = 0;
  options.temperature = 1;  // Only its votes count.
  // A classifier that learns every row of a small table would end the boosting at once.
  const double rows_seen = data.classes.size() > 0 ? 600 : 1e5;
  options.max_iter = Index(std::clamp(rows_seen / double(data.samples.size()), 5.0, 50.0));
  return options;
}

// The user's weights times a boosting factor for each sample, with the same sum. Only the logarithm
// of the factor is kept: products of many rounds neither overflow nor vanish.
template <class T>
class BoostingWeights {
 public:
  explicit BoostingWeights(const Dataset& data)
      : given_(data.samples), rows_(given_.rows()), table_rows_(data.x.rows), logs_(rows_.count) {}

  double weight(Index sample) const {
    constexpr T least_log = -40;  // Keeps every row, and so every class, in the fit.
    return factor_ * given_.weight(rows_[sample]) * std::exp(std::max(logs_[sample], least_log));
  }

  Samples weighted() const {
    std::vector<T> weights(table_rows_);
    for (Index i = 0; i < rows_.count; ++i) weights[rows_[i]] = positive_as<T>(weight(i));
    return given_.reweighted(Table::owning(std::move(weights)));
  }

  // As many rows, of equal weight. Evenly spaced draws repeat each within one of its due.
  Samples resampled(Random& random) const {
    const double mean = given_.total_weight() / double(rows_.count);
    RowIds drawn;
    drawn.reserve(rows_.count + 1);
    double due = random.uniform();
    for (Index i = 0; i < rows_.count; ++i)
      for (due += weight(i) / mean; due >= 1; --due) drawn.push_back(RowId(rows_[i]));
    Table equal = Table::owning(std::vector<double>{mean});
    equal.rows = table_rows_;
    equal.row_step = 0;
    return Samples().subset(std::move(drawn)).reweighted(std::move(equal));
  }

  void raise(double step, const std::vector<T>& losses) {
    for (Index i = 0; i < rows_.count; ++i) logs_[i] += T(step * losses[i]);
    const T highest = *std::max_element(logs_.begin(), logs_.end());
    double sum = 0;
    for (Index i = 0; i < rows_.count; ++i) {
      logs_[i] -= highest;
      sum += weight(i);
    }
    factor_ *= given_.total_weight() / sum;
  }

 private:
  const Samples& given_;
  const Selection rows_;
  const Index table_rows_;
  std::vector<T> logs_;
  double factor_ = 1;
};

template <class Base>
bool trains_on_minibatches(const Model& member, Index rows) {
  const auto* network = dynamic_cast<const Mlp<Base>*>(&member);
  return network && uses_minibatches(network->choices().solver) &&
         network->choices().batch_size < rows;
}

// For each sample, from 0 to 1.
template <class T>
std::vector<T> row_losses(const MemberTrainer<T>& trainer, const RowModel<T>& member,
                          const Samples& samples, BoostingLoss loss) {
  std::vector<T> errors(samples.size());
  for_blocks(samples.size(), member.work_per_row(), [&](Range block, Workspace& scratch) {
    trainer.errors(member, samples.rows().slice(block), &errors[block.first], scratch);
  });
  const double largest = *std::max_element(errors.begin(), errors.end());
  if (largest == 0) return errors;
  for (T& error : errors) {
    const double ratio = error / largest;
    error = T(loss == BoostingLoss::linear   ? ratio
              : loss == BoostingLoss::square ? ratio * ratio
                                             : -std::expm1(-ratio));
  }
  return errors;
}

template <class T>
Members<T> boost(const BoostingOptions& options, BoostingLoss loss, const Model& fallback,
                 const Dataset& data, Report& report) {
  const MemberTrainer<T> trainer(options, data);
  const Model& prototype = options.estimator ? *options.estimator : fallback;
  trainer.require_suitable(prototype);
  const auto classes = double(std::max<Index>(2, data.classes.size()));
  const double chance = 1 - 1 / classes;
  const auto member_weight = [&](double error) {
    return options.learning_rate * std::log((classes - 1) * (1 - error) / error);
  };

  Random random = Random::from_seed(options.random_state);
  BoostingWeights<T> row_weights(data);
  Members<T> members;
  members.columns = trainer.columns();
  bool draws = false;
  double exponential_loss = 1;  // The mean of exp(sum of weight * (loss - chance)) over the rows.
  report = trainer.run(options.n_estimators, [&](Index round) -> Pass {
    const auto model = trainer.train(prototype,
                                     round == 0 ? data.samples
                                     : draws    ? row_weights.resampled(random)
                                                : row_weights.weighted(),
                                     random);
    if (round == 0 && options.resample)
      draws = trains_on_minibatches<Classifier<T>>(*model, data.samples.size()) ||
              trains_on_minibatches<Regressor<T>>(*model, data.samples.size());
    const std::vector<T> losses = row_losses(trainer, *model, data.samples, loss);
    const auto mean = [&](auto of_loss) {
      double sum = 0;
      for (Index i = 0; i < length(losses); ++i) sum += row_weights.weight(i) * of_loss(losses[i]);
      return sum / data.samples.total_weight();
    };
    const double error = mean([](double row_loss) { return row_loss; });

    // A perfect member's weight would be infinite, and silence the rest: it counts as the best yet.
    const bool perfect = error == 0, guesses = error >= chance - 1e-12;
    double weight = guesses ? 1 : member_weight(perfect ? 0.25 / data.samples.count() : error);
    if (perfect)
      for (const double earlier : members.weights) weight = std::max(weight, earlier);
    const double change =
        mean([&](double row_loss) { return std::exp(weight * (row_loss - chance)); });
    const char* failure = guesses ? "chance" : change > 1 + 1e-9 ? "learning_rate" : nullptr;
    if (!failure || round == 0) {
      members.models.push_back(model);
      members.weights.push_back(weight);
      members.errors.push_back(error);
    }
    if (failure) return {exponential_loss, failure, guesses && round > 0};
    row_weights.raise(weight, losses);
    exponential_loss *= change;
    return {exponential_loss, perfect ? "perfect_fit" : nullptr};
  });
  return members;
}

template <class Default>
Prototypes boosting_prototypes(const BoostingOptions& options, const Dataset& data) {
  return {options.estimator ? options.estimator : std::make_shared<Default>(weak_network(data))};
}

}  // namespace

void BoostingOptions::describe(Fields& fields) {
  EnsembleOptions::describe(fields);
  fields.plain("estimator", estimator);
  fields.plain("n_estimators", n_estimators, at_least(1).at_most(most_members));
  fields.plain("learning_rate", learning_rate, at_least(1e-12).at_most(1e6));
  fields.plain("resample", resample);
}

void BoostingClassifierOptions::describe(Fields& fields) {
  BoostingOptions::describe(fields);
  fields.automatic("temperature", temperature, at_least(1e-6).at_most(1e6));
}

void BoostingRegressorOptions::describe(Fields& fields) {
  BoostingOptions::describe(fields);
  fields.plain("loss", loss, Names{"linear", "square", "exponential"});
}

template <class T>
void BoostingClassifier<T>::train(const Dataset& data, Start) {
  Members<T> members = boost<T>(this->options, BoostingLoss::linear,
                                MlpClassifier<T>(weak_network(data)), data, this->report_);
  members.temperature = this->options.temperature;
  this->adopt(std::move(members));
}

template <class T>
std::optional<double> BoostingClassifier<T>::temperature() const {
  return this->members().temperature;
}

template <class T>
Array<int> BoostingClassifier<T>::staged_winners(const Table& raw) const {
  const Table x = this->encoded(raw);
  const Members<T>& members = this->members();
  Array<int> stages = make_result<int>(members.size(), x.rows);
  answer_rows(*this, x.rows, [&](Range block, Workspace& scratch) {
    const View<double> votes = scratch.matrix<double>(block.count, members.columns);
    clear(votes);
    for (Index m = 0; m < members.size(); ++m) {
      members.add_prediction(m, Combination::vote, x, block, votes, scratch);
      for (Index i = 0; i < block.count; ++i)
        stages(m, block.first + i) = best_class(votes.row(i), votes.cols);
    }
  });
  return stages;
}

template <class T>
void BoostingRegressor<T>::train(const Dataset& data, Start) {
  this->adopt(boost<T>(this->options, this->options.loss, MlpRegressor<T>(weak_network(data)), data,
                       this->report_));
}

template <class T>
Array<T> BoostingRegressor<T>::staged_predict(const Table& raw) const {
  const Table x = this->encoded(raw);
  const Members<T>& members = this->members();
  const Index targets = members.columns;
  Array<T> stages = make_result<T>(members.size(), x.rows * targets);
  answer_rows(*this, x.rows, [&](Range block, Workspace& scratch) {
    const View<T> predicted = scratch.matrix<T>(block.count, members.size() * targets);
    members.predictions(Combination::median, x, block, predicted, scratch);
    RunningMedian values(members.size(), scratch);
    for (Index i = 0; i < block.count; ++i)
      for (Index j = 0; j < targets; ++j) {
        values.clear();
        for (Index m = 0; m < members.size(); ++m) {
          values.add(predicted(i, m * targets + j), members.weights[m]);
          stages(m, (block.first + i) * targets + j) = T(values.median());
        }
      }
  });
  return stages;
}

template <class T>
bool BoostingClassifier<T>::plan_trials(const Dataset& data, TrialPlan& plan) const {
  return plan_member_trials<T>(boosting_prototypes<MlpClassifier<T>>(this->options, data), data,
                               plan);
}

template <class T>
bool BoostingRegressor<T>::plan_trials(const Dataset& data, TrialPlan& plan) const {
  return plan_member_trials<T>(boosting_prototypes<MlpRegressor<T>>(this->options, data), data,
                               plan);
}

template <class T>
Settlement<T> BoostingClassifier<T>::search(Trials<T>& trials) const {
  constexpr double first_temperature = 0.25;
  const auto& options = this->options;
  Record settled =
      settle_members(options, boosting_prototypes<MlpClassifier<T>>(options, trials.all()), trials);
  Record changes = with_members_encoding(settled);
  if (options.temperature) return {trials.run(changes), std::move(settled)};
  changes.set_number("temperature", first_temperature);
  Trial<T>& trial = trials.run(changes);
  settled.set_number("temperature",
                     first_temperature * fit_temperature(trial.answers.view(), trials.held_out()));
  trials.score(trial);
  return {trial, std::move(settled)};
}

template <class T>
Settlement<T> BoostingRegressor<T>::search(Trials<T>& trials) const {
  Record settled = settle_members(
      this->options, boosting_prototypes<MlpRegressor<T>>(this->options, trials.all()), trials);
  return {trials.run(with_members_encoding(settled)), std::move(settled)};
}

template class BoostingClassifier<float>;
template class BoostingClassifier<double>;
template class BoostingRegressor<float>;
template class BoostingRegressor<double>;

}  // namespace ncfast
