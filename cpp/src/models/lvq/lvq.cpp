// The public LVQ class, over LvqState.
#include <limits>
#include <ncfast/lvq.hpp>
#include <numeric>

#include "base/errors.hpp"
#include "data/classes.hpp"
#include "io/word_or_array.hpp"
#include "kernels/units.hpp"
#include "linalg/linalg.hpp"
#include "models/lvq/lvq_state.hpp"
#include "models/lvq/plan.hpp"
#include "search/start.hpp"

namespace ncfast {
namespace {

// Log probabilities, up to a constant in each row. All are finite.
template <class T>
View<T> class_scores(const LvqState<T>& lvq, View<const T> rows, Workspace& scratch) {
  constexpr double lowest = std::numeric_limits<T>::lowest() / 4;
  const View<T> scores = scratch.matrix<T>(rows.rows, length(lvq.counts));
  clear(scores);
  lvq.class_distances(rows, scores, scratch);
  const double sharpness = std::exp(lvq.calibration.log_sharpness);
  for (Index i = 0; i < scores.rows; ++i) {
    const double nearest =
        lvq.calibration.remoteness(*std::min_element(scores.row(i), scores.row(i) + scores.cols));
    for (Index c = 0; c < scores.cols; ++c)
      scores(i, c) =
          T(std::max(lowest, std::isfinite(nearest)
                                 ? sharpness * (nearest - lvq.calibration.remoteness(scores(i, c)))
                                 : std::log(lvq.class_sizes[c])));
  }
  return scores;
}

template <class T>
void fill_missing(const LvqState<T>& lvq, View<T> rows, Workspace& scratch) {
  const View<const T> prototypes = lvq.parameters[lvq.prototypes];
  lvq.metric.each_row(rows, scratch, [&](Index i, const T* distances) {
    const int winner = lvq.metric.least(distances).index;
    for (Index j = 0; j < rows.cols && winner >= 0; ++j)
      if (std::isnan(rows(i, j))) rows(i, j) = prototypes(winner, j);
  });
  for (Index i = 0; i < rows.rows; ++i)
    std::replace_if(rows.row(i), rows.row(i) + rows.cols, [](T x) { return std::isnan(x); }, T(0));
}

}  // namespace

void LvqOptions::describe(Fields& fields) {
  GradientOptions::describe(fields);
  require(!alpha && !evidence, "LVQ has no weight decay, so alpha must be left automatic");
  fields.plain("rule", rule, lvq_rule_names);
  fields.automatic("prototypes_per_class", prototypes_per_class, size_bounds);
  const Value* change = fields.change("init");
  if (change ? std::holds_alternative<std::vector<Record>>(*change) : initial_map != nullptr) {
    fields.plain("init", initial_map);
    if (change) initial_prototypes = {};
  } else {
    describe_word_or_array(fields, "init", init, Names{"kmeans", "random"}, initial_prototypes);
    if (change) initial_map = nullptr;
  }
  fields.plain("window", window, above(0).at_most(1));
  fields.plain("same_class_rate", same_class_rate, at_least(0).at_most(1));
  fields.plain("steepness", steepness, above(0).at_most(500));
  fields.automatic("n_components", n_components, at_least(1).at_most(1024));
  fields.automatic("sparsity", sparsity, at_least(0).at_most(1e6));
}

template <class T>
const LvqState<T>& LvqClassifier<T>::state() const {
  if (!state_) this->require_fitted();
  return *state_;
}

template <class T>
Array<double> LvqClassifier<T>::prototypes() const {
  return to_raw(Array<double>(state().parameters[state().prototypes]), state().frame);
}

template <class T>
const std::vector<int>& LvqClassifier<T>::prototype_codes() const {
  return state().codes;
}

template <class T>
Array<double> LvqClassifier<T>::relevance_matrix() const {
  const LvqState<T>& lvq = state();
  const Index features = this->n_inputs();
  require_memory(16.0 * double(features) * double(features), "the relevance matrix",
                 "use its diagonal, the relevances");
  PaddedMatrix<double> matrix(features, features);
  if (lvq.metric.euclidean()) {
    add_to_diagonal(matrix.view(), 1 / double(features));
  } else {
    const PaddedMatrix<double> axes(lvq.axes.view());
    run_blocked(Product<double>(axes.view(), axes.view(), matrix.view())
                    .transpose_b()
                    .times(1 / (double(features) * lvq.unit * lvq.unit)));
  }
  return Array<double>(matrix.view());
}

template <class T>
Array<double> LvqClassifier<T>::relevances() const {
  const LvqState<T>& lvq = state();
  Array<double> shares(this->n_inputs(), 1, 1 / double(this->n_inputs()));
  for (Index j = 0; j < lvq.axes.rows(); ++j)
    shares[j] *= squared_length(lvq.axes.row(j), lvq.axes.cols()) / (lvq.unit * lvq.unit);
  return shares;
}

template <class T>
const SolverChoices& LvqClassifier<T>::choices() const {
  return state().parameters.choices;
}

template <class T>
Index LvqClassifier<T>::output_size(Output output) const {
  const Index classes = this->classes_.size();
  if (output == Output::transform)
    return state().metric.euclidean() ? this->n_inputs() : state().axes.cols();
  if (output == Output::scores) return score_columns(classes);
  return output == Output::probabilities ? classes : 0;
}

template <class T>
double LvqClassifier<T>::work_per_row() const {
  return state().metric.work_per_row();
}

template <class T>
void LvqClassifier<T>::evaluate(Output output, const Table& x, Selection rows, View<T> out,
                                Workspace& scratch) const {
  const LvqState<T>& lvq = state();
  const View<T> block = scratch.matrix<T>(rows.count, x.cols);
  const bool has_missing = gather(x, rows, lvq.frame, block, Missing::allow);
  if (output == Output::transform) {
    if (has_missing) fill_missing(lvq, block, scratch);
    if (lvq.metric.euclidean()) {
      for (Index i = 0; i < out.rows; ++i)
        for (Index j = 0; j < out.cols; ++j) out(i, j) = T(lvq.unit * block(i, j));
      return;
    }
    const View<T> images = scratch.matrix<T>(out.rows, out.cols);
    Product<T>(block, lvq.axes.view(), images).run();
    return copy(images, out);
  }
  const View<T> scores = class_scores<T>(lvq, block, scratch);
  if (output == Output::probabilities)
    kernels<UnitKernels<T>>().activate(Activation::softmax, scores);
  for (Index i = 0; i < out.rows && out.cols == 1; ++i) scores(i, 0) = scores(i, 1) - scores(i, 0);
  copy(scores, out);
}

template <class T>
void LvqClassifier<T>::choose(const Table& x, Selection rows, int* out, Workspace& scratch) const {
  const LvqState<T>& lvq = state();
  if (lvq.metric.euclidean()) {
    std::copy_n(lvq.codebook.find(x, rows, lvq.frame, scratch, Missing::allow).winner, rows.count,
                out);
  } else {
    std::fill_n(out, rows.count, -1);
    lvq.metric.each_row(
        gather<T>(x, rows, lvq.frame, scratch, Missing::allow), scratch,
        [&](Index i, const T* distances) { out[i] = lvq.metric.least(distances).index; });
  }
  for (Index i = 0; i < rows.count; ++i)
    out[i] =
        out[i] >= 0 ? lvq.codes[out[i]] : best_class(lvq.class_sizes.data(), length(lvq.counts));
}

template <class T>
InputPolicy LvqClassifier<T>::input_policy() const {
  return plan_inputs(this->options);
}

template <class T>
void LvqClassifier<T>::train(const Dataset& data, Start start) {
  const LvqState<T>* previous = this->fitted() ? state_.get() : nullptr;
  state_ = std::make_shared<const LvqState<T>>(
      train_lvq(this->options, data, start, previous, this->input_, this->report_));
}

template <class T>
void LvqClassifier<T>::write_state(Record& record) const {
  Classifier<T>::write_state(record);
  state_->write(record);
}

template <class T>
void LvqClassifier<T>::read_state(const Record& record) {
  Classifier<T>::read_state(record);
  state_ = std::make_shared<const LvqState<T>>(
      LvqState<T>::read(record, this->input_, this->classes_.size()));
}

template class LvqClassifier<float>;
template class LvqClassifier<double>;

}  // namespace ncfast
