// Supervised maps: a map of the inputs and targets side by side, which is then asked by inputs
// alone.
#include <algorithm>
#include <cmath>
#include <ncfast/som.hpp>

#include "base/blocks.hpp"
#include "data/bounded_sample.hpp"
#include "data/classes.hpp"
#include "data/inputs.hpp"
#include "data/split.hpp"
#include "linalg/eigen.hpp"
#include "models/som/scaling.hpp"
#include "models/som/state.hpp"
#include "search/start.hpp"

namespace ncfast {

template <class T>
struct SupervisedMap {
  SomState<T> som;           ///< Over the inputs alone.
  Array<double> values;      ///< (units, outputs): shares of the classes, or raw targets.
  std::vector<double> mean;  ///< The same over all rows: the answer for one that is all NaN.
};

namespace {

// Scaled inputs beside raw targets, or beside an indicator for each class.
Array<double> stack_rows(const Dataset& data, const Scaling& scaling, Index outputs) {
  const Index features = data.x.cols;
  Array<double> stack(data.samples.size(), features + outputs);
  const Scaling unscaled(outputs);
  for_blocks(stack.rows(), 20.0 * double(stack.cols()), [&](Range block, Workspace& scratch) {
    const Selection rows = data.samples.rows().slice(block);
    const View<double> out = stack.view().slice(block), targets = out.columns({features, outputs});
    copy(gather<double>(data.x, rows, scaling, scratch, Missing::allow),
         out.columns({0, features}));
    if (data.classes.size() == 0)
      return copy(gather<double>(data.y, rows, unscaled, scratch, Missing::refuse, "y"), targets);
    for (Index i = 0; i < rows.count; ++i) targets(i, data.code(rows[i])) = 1;
  });
  return stack;
}

// Inputs stay as they are, and the targets get their share of all the variance. Classes keep their
// distances from each other, while real targets count alike.
Scaling stack_scaling(const Moments& moments, Index features, bool classes, double share) {
  const Index outputs = length(moments.mean) - features;
  const auto variances = map(moments.variance);
  const double of_inputs = variances.head(features).sum();
  const double wanted = share / (1 - share) * (of_inputs > 0 ? of_inputs : 1);
  std::vector<double> mean = moments.mean, scale(mean.size(), 1.0);
  std::fill_n(mean.begin(), features, 0.0);
  for (Index j = features; j < length(scale); ++j)
    if (moments.varies(j))
      scale[j] = std::sqrt(
          (classes ? variances.tail(outputs).sum() : variances[j] * double(outputs)) / wanted);
  return {std::move(mean), std::move(scale)};
}

// A bounded sample, which still has some rows of the rarest class.
Dataset rows_to_stack(const Dataset& data, Index most) {
  Random fixed;
  if (data.classes.size() == 0 || data.samples.remote() || data.samples.size() <= most)
    return bounded_sample(data, most, fixed);
  RowIds kept = draw_rows(data.samples, most, fixed);
  std::vector<bool> drawn(data.classes.size());
  for (const RowId row : kept) drawn[data.code(row)] = true;
  for (const RowIds& rows : rows_by_class(data))
    if (!rows.empty() && !drawn[data.code(rows[0])]) kept.push_back(rows[0]);
  std::sort(kept.begin(), kept.end());
  return {data.x, data.y, data.samples.subset(std::move(kept)), data.classes, {}};
}

}  // namespace

void SupervisedSomOptions::describe(Fields& fields) {
  SomOptions::describe(fields);
  fields.plain("target_weight", target_weight, at_least(0).below(1));
  require(metric == Metric::euclidean, "a supervised map needs metric='euclidean'");
  require(initial_codebook.empty(), "init must be 'pca' or 'random' for a supervised map");
}

template <class Base>
const SupervisedMap<typename Base::Scalar>& SupervisedSom<Base>::state() const {
  if (!state_) this->require_fitted();
  return *state_;
}

template <class Base>
InputPolicy SupervisedSom<Base>::input_policy() const {
  InputPolicy policy = map_inputs(map_options());
  policy.follows = false;
  policy.clips = true;
  return policy;
}

template <class Base>
void SupervisedSom<Base>::learn(const Dataset& data, Start start, Index outputs) {
  const SupervisedSomOptions& options = map_options();
  const Index features = data.x.cols;
  const bool classes = data.classes.size() > 0;
  if (start == Start::fresh) this->input_ = map_scaling(options, data);
  Dataset sample = rows_to_stack(data, most_stacked_rows(features + outputs));
  sample.samples = observed(sample.x, sample.samples);
  require_known_rows(sample.samples.total_weight());
  std::vector<double> weights;
  for (Index i = 0; sample.samples.weighted() && i < sample.samples.size(); ++i)
    weights.push_back(sample.samples.weight(sample.samples.rows()[i]));
  const Array<double> stack = stack_rows(sample, this->input_, outputs);
  const Samples samples = weights.empty() ? Samples(stack.rows()) : Samples(stack.rows(), weights);

  InputPolicy as_given;
  as_given.missing = Missing::allow;
  as_given.scale = false;
  Dataset joint = prepare_inputs({stack, {}, samples, {}, {}}, {}, as_given, Start::fresh, nullptr);
  const Moments moments = joint.inputs->moments;
  const Scaling scaling = stack_scaling(moments, features, classes,
                                        std::max(options.target_weight, least_target_weight));
  joint = with_scaling(std::move(joint), scaling);

  std::optional<SomState<T>> previous;
  if (start != Start::fresh) {
    Array<double> units(state_->values.rows(), stack.cols());
    map(units) << map(state_->som.codebook.values()), map(state_->values);
    previous.emplace(state_->som).codebook = Codebook<T>(to_scaled(std::move(units), scaling));
  }
  SupervisedMap<T> next;
  next.som = train_map<T>(options, joint, start, previous ? &*previous : nullptr, this->report_);
  const Array<double> units = to_raw(next.som.codebook.values(), scaling);
  next.som.codebook = Codebook<T>(Array<double>(units.view().columns({0, features})));
  next.som.mean = data.inputs->moments.mean;
  next.values = Array<double>(units.view().columns({features, outputs}));
  next.mean.assign(moments.mean.begin() + features, moments.mean.end());
  state_ = std::make_shared<const SupervisedMap<T>>(std::move(next));
}

template <class Base>
Som<typename Base::Scalar> SupervisedSom<Base>::som() const {
  this->require_fitted();
  Som<T> plain(map_options());
  Record record = this->record();
  record.set_text("kind", plain.kind());
  record.set_child("options", plain.settings());
  record.set_child("notes", {});
  return static_cast<const Som<T>&>(*from_record(record));
}

template <class Base>
const Array<double>& SupervisedSom<Base>::unit_values() const {
  return state().values;
}

template <class Base>
double SupervisedSom<Base>::work_per_row() const {
  return 2 * state().som.codebook.work_per_row() + 2 * double(state().values.size());
}

// Shepard's interpolation. A unit that a short fit has left outside the classes' simplex counts as
// at its edge.
template <class Base>
void SupervisedSom<Base>::blend(const Table& x, Selection rows, View<T> out, bool shares,
                                Workspace& scratch) const {
  const SupervisedMap<T>& fitted = state();
  const Index units = fitted.values.rows();
  const View<double> block = gather<double>(x, rows, this->input_, scratch, Missing::allow);
  double* distances = scratch.take<double>(units);
  auto answer = map(scratch.take<double>(out.cols), out.cols);
  for (Index i = 0; i < rows.count; ++i) {
    answer = map(fitted.mean);
    if (fitted.som.codebook.exact().distances(block.row(i), distances)) {
      auto weights = map(distances, units).array();
      weights += 1e-300;
      weights = (weights.minCoeff() / weights).square().square();
      answer = map(fitted.values).transpose().lazyProduct(weights.matrix()) / weights.sum();
    }
    if (shares) answer = answer.cwiseMax(1e-30) / answer.cwiseMax(1e-30).sum();
    map(out).row(i) = answer.template cast<T>();
  }
}

template <class Base>
void SupervisedSom<Base>::write_state(Record& record) const {
  Base::write_state(record);
  state_->som.write(record);
  record.set_array("unit_values", state_->values.view());
  record.set_vector("mean_values", state_->mean);
}

template <class Base>
void SupervisedSom<Base>::read_map(const Record& record, Index outputs) {
  SupervisedMap<T> next{SomState<T>::read(record, this->n_inputs()),
                        {},
                        record.vector<double>("mean_values", outputs)};
  require(next.som.structure.metric == Metric::euclidean, "'metric' must be 'euclidean'");
  next.values = record.array<double>("unit_values", {next.som.codebook.size(), outputs});
  state_ = std::make_shared<const SupervisedMap<T>>(std::move(next));
}

template <class T>
void SomClassifier<T>::train(const Dataset& data, Start start) {
  this->learn(data, start, data.classes.size());
}

template <class T>
void SomClassifier<T>::read_state(const Record& record) {
  Classifier<T>::read_state(record);
  this->read_map(record, this->classes_.size());
}

template <class T>
Index SomClassifier<T>::output_size(Output output) const {
  return output == Output::probabilities ? this->classes_.size() : 0;
}

template <class T>
void SomClassifier<T>::evaluate(Output, const Table& x, Selection rows, View<T> out,
                                Workspace& scratch) const {
  this->blend(x, rows, out, true, scratch);
}

template <class T>
void SomClassifier<T>::choose(const Table& x, Selection rows, int* out, Workspace& scratch) const {
  const View<T> shares = scratch.matrix<T>(rows.count, this->classes_.size());
  this->blend(x, rows, shares, true, scratch);
  for (Index i = 0; i < rows.count; ++i) out[i] = best_class(shares.row(i), shares.cols);
}

template <class T>
void SomRegressor<T>::train(const Dataset& data, Start start) {
  this->learn(data, start, data.y.cols);
}

template <class T>
void SomRegressor<T>::read_state(const Record& record) {
  Regressor<T>::read_state(record);
  this->read_map(record, this->n_outputs_);
}

template <class T>
void SomRegressor<T>::evaluate(Output, const Table& x, Selection rows, View<T> out,
                               Workspace& scratch) const {
  this->blend(x, rows, out, false, scratch);
}

template class SupervisedSom<Classifier<float>>;
template class SupervisedSom<Classifier<double>>;
template class SupervisedSom<Regressor<float>>;
template class SupervisedSom<Regressor<double>>;
template class SomClassifier<float>;
template class SomClassifier<double>;
template class SomRegressor<float>;
template class SomRegressor<double>;

}  // namespace ncfast
