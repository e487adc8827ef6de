#include <algorithm>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/classes.hpp"
#include "io/fields.hpp"
#include "linalg/linalg.hpp"
#include "models/common/answers.hpp"
#include "models/linear/learner.hpp"
#include "search/start.hpp"
#include "train/names.hpp"

namespace ncfast {
namespace {

constexpr Names hebbian_rule_names{"hebb"sv, "oja"sv, "sanger"sv, "wta"sv};

// Random rows W become inverse(U') W, where W W' = U'U.
PaddedMatrix<double> orthonormal_rows(Index rows, Index cols, Random& random) {
  PaddedMatrix<double> directions(rows, cols), gram(rows, rows);
  do {
    for (Index i = 0; i < rows; ++i)
      std::generate_n(directions.row(i), cols, [&] { return random.normal(); });
    run_blocked(Product<double>(directions.view(), directions.view(), gram.view()).transpose_b());
  } while (!cholesky(gram.view(), 1e-8));
  solve_upper_transposed(gram.view(), directions.view());
  return directions;
}

template <class T>
void initialise(const HebbianOptions& options, const Dataset& data, Learner<T>& learner) {
  const View<T> weights = learner.weights.view();
  if (options.init) return copy(options.init->view(), weights);
  if (options.rule != HebbianRule::wta)
    return copy(orthonormal_rows(weights.rows, weights.cols, learner.random).view(), weights);
  // Units beyond the rows start at the origin, and win the first row that the others face away
  // from.
  const RowIds rows = draw_rows(data.samples, weights.rows, learner.random);
  gather(data.x, {rows.data(), length(rows)}, data.scaling(), weights.slice({0, length(rows)}));
}

}  // namespace

void HebbianOptions::describe(Fields& fields) {
  OnlineOptions::describe(fields);
  fields.automatic("n_components", n_components, size_bounds);
  fields.plain("rule", rule, hebbian_rule_names);
  fields.automatic("learning_rate", learning_rate, above(0));
  fields.plain("center", center);
  fields.optional("init", init);
}

template <class T>
struct HebbianNetwork<T>::State {
  HebbianRule rule = HebbianRule::sanger;
  Affine<T> layer;
  Learner<T> learner;
};

template <class T>
InputPolicy HebbianNetwork<T>::input_policy() const {
  return plan_inputs(this->options);
}

// Competing units are points, which move with the scaling; the others are directions.
template <class T>
void HebbianNetwork<T>::rescale(const Rescaling& move) {
  if (state_->rule != HebbianRule::wta) return;
  State next = *state_;
  const View<T> points = next.learner.weights.view();
  copy(to_scaled(to_raw(Array<double>(points), move.from), move.to).view(), points);
  next.layer = next.learner.layer();
  state_ = std::make_shared<const State>(std::move(next));
}

template <class T>
void HebbianNetwork<T>::train(const Dataset& data, Start start) {
  const HebbianOptions& options = this->options;
  const bool fresh = !this->fitted();
  State next = fresh ? State{options.rule, {}, {}} : *state_;
  Learner<T>& learner = next.learner;
  const LayerSummary summary = summarise_inputs(data);
  const RulePlan plan = plan_hebbian(options, summary);
  if (fresh) learner.allocate(plan, data.x.cols);
  learner.require_same(options.rule == next.rule, plan);
  learner.rate = plan.rate;

  const double squares = summary.squared_length > 0 ? summary.squared_length : 1;
  const Dataset rows = options.shuffle ? ready_to_shuffle(data) : data;
  Driver driver(options, plan.limits, start == Start::partial);
  const auto train_run = [&](State& run, Report& report) {
    if (fresh) initialise(options, data, run.learner);
    const auto pass = [&] { return run.learner.pass(plan, rows) / squares; };
    run.learner.settle(driver, plan, rows, 1, pass, report);
    run.layer = run.learner.layer();
  };
  state_ = fit_layer(driver, fresh, options, std::move(next), this->report_, train_run);
}

template <class T>
auto HebbianNetwork<T>::state() const -> const State& {
  this->require_fitted();
  return *state_;
}

template <class T>
Array<double> HebbianNetwork<T>::components() const {
  return Array<double>(state().learner.weights.view());
}

template <class T>
double HebbianNetwork<T>::learning_rate() const {
  return state().learner.rate;
}

template <class T>
Array<T> HebbianNetwork<T>::inverse_transform(const Table& outputs) const {
  const View<const T> weights = state().learner.weights.view();
  require(outputs.cols == weights.rows, "X has ", outputs.cols, " columns, but n_components is ",
          weights.rows);
  Array<T> out = make_result<T>(outputs.rows, weights.cols);
  const Scaling unscaled(weights.rows);
  answer_rows(*this, outputs.rows, [&](Range block, Workspace& scratch) {
    const View<T> rows = scratch.matrix<T>(block.count, weights.cols);
    Product<T>(gather<T>(outputs, block, unscaled, scratch), weights, rows).run();
    this->input_.undo(rows, out.view().slice(block));
  });
  if (this->encoder().in_place()) return out;
  Array<T> raw = make_result<T>(out.rows(), this->n_features());
  this->encoder().template decode<T>(out.view(), raw.view());
  return raw;
}

template <class T>
Index HebbianNetwork<T>::output_size(Output output) const {
  return output == Output::transform ? state().layer.units() : 0;
}

template <class T>
double HebbianNetwork<T>::work_per_row() const {
  return state().layer.work_per_row();
}

template <class T>
void HebbianNetwork<T>::evaluate(Output, const Table& x, Selection rows, View<T> out,
                                 Workspace& scratch) const {
  copy(state().layer.apply(gather<T>(x, rows, this->input_, scratch), scratch), out);
}

template <class T>
void HebbianNetwork<T>::choose(const Table& x, Selection rows, int* out, Workspace& scratch) const {
  const View<T> net = state().layer.apply(gather<T>(x, rows, this->input_, scratch), scratch);
  for (Index i = 0; i < net.rows; ++i)
    out[i] = net.cols == 1 ? 0 : best_class(net.row(i), net.cols);
}

template <class T>
void HebbianNetwork<T>::write_state(Record& record) const {
  record.set_text("rule", name_of(state_->rule, hebbian_rule_names));
  state_->layer.write(record, "output");
  record.set_child("training", state_->learner.record());
}

template <class T>
void HebbianNetwork<T>::read_state(const Record& record) {
  const Index features = this->n_inputs();
  State read{HebbianRule(read_choice(record, "rule", hebbian_rule_names)),
             Affine<T>::read(record, "output", features),
             {}};
  read.learner = Learner<T>::read(record.child("training"), read.layer.units(), features);
  require(read.learner.weights.cols() == features, "'weights' must have a column for each feature");
  state_ = std::make_shared<const State>(std::move(read));
}

template class HebbianNetwork<float>;
template class HebbianNetwork<double>;

}  // namespace ncfast
