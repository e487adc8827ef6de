#include <ncfast/supervised.hpp>

#include "base/errors.hpp"
#include "data/determination.hpp"
#include "data/folds.hpp"
#include "data/rows.hpp"
#include "models/common/answers.hpp"
#include "models/common/intervals.hpp"

namespace ncfast {
namespace {

Dataset checked(const Table& x, const Table& y, const Table& sample_weight, const char* name) {
  require_cells(x, "X");
  require_targets(y, x.rows, name);
  return {x, y, Samples(x.rows, sample_weight), {}, {}};
}

}  // namespace

template <class T>
const Report& Regressor<T>::fit(const Table& x, const Table& y, const Table& sample_weight,
                                const Validation& validation) {
  Dataset data = checked(x, y, sample_weight, "y");
  if (validation.x.given() || validation.y.given()) {
    require(validation.x.cols == x.cols && validation.y.cols == y.cols, "X_val and y_val have ",
            validation.x.cols, " and ", validation.y.cols, " columns, but X and y have ", x.cols,
            " and ", y.cols);
    data.validation = std::make_shared<const Dataset>(
        checked(validation.x, validation.y, validation.sample_weight, "y_val"));
  }
  return this->fit_dataset(data);
}

template <class T>
const Report& Regressor<T>::partial_fit(const Table& x, const Table& y,
                                        const Table& sample_weight) {
  return this->fit_dataset(checked(x, y, sample_weight, "y"), true);
}

template <class T>
void Regressor<T>::adopt_targets(const Dataset& data, bool resuming) {
  require_targets(data.y, data.x.rows, "y");
  require(!resuming || data.y.cols == n_outputs_, "y has ", data.y.cols,
          " columns, but the model was fitted with ", n_outputs_);
  n_outputs_ = data.y.cols;
}

template <class T>
double Regressor<T>::score(const Table& x, const Table& y, const Table& sample_weight) const {
  const Dataset data = checked(x, y, sample_weight, "y");
  return determination(y, this->answer(Output::values, x), data.samples);
}

template <class T>
Array<T> Regressor<T>::predict_interval(const Table& raw, double coverage) const {
  const Table x = this->encoded(raw);
  require(this->intervals_ != nullptr, "this ", this->kind(),
          " has no held-out errors, as its last fit made no trials; call calibrate(X, y) on rows "
          "that it has not trained on");
  const std::vector<Intervals>& intervals = *this->intervals_;
  std::vector<std::pair<double, double>> ends;
  for (const Intervals& target : intervals) ends.push_back(target.ends(coverage));
  Array<T> out = make_result<T>(x.rows, 2 * n_outputs_);
  const Scaling unscaled(x.cols);
  answer_rows(*this, x.rows, [&](Range block, Workspace& scratch) {
    const View<T> predicted = scratch.matrix<T>(block.count, n_outputs_);
    this->evaluate(Output::values, x, block, predicted, scratch);
    const View<double> inputs = gather<double>(x, block, unscaled, scratch, Missing::allow);
    for (Index i = 0; i < block.count; ++i)
      for (Index j = 0; j < n_outputs_; ++j) {
        const double spread = intervals[j].spread(inputs.row(i), predicted(i, j));
        out(block.first + i, 2 * j) = T(predicted(i, j) + spread * ends[j].first);
        out(block.first + i, 2 * j + 1) = T(predicted(i, j) + spread * ends[j].second);
      }
  });
  return out;
}

template <class T>
void Regressor<T>::calibrate(const Table& x, const Table& y, const Table& sample_weight) {
  constexpr Index most_rows = 20000;
  this->require_features(x.cols);
  Random fixed;
  const Dataset data = trial_sample(checked(x, y, sample_weight, "y"), most_rows, fixed);
  require(y.cols == n_outputs_, "y has ", y.cols, " columns, but the model was fitted with ",
          n_outputs_);
  const Table inputs = this->encoded(data.x);
  const Selection rows = data.samples.rows();
  Array<double> answers(rows.count, n_outputs_);
  const Scaling unscaled(n_outputs_);
  answer_rows(*this, rows.count, [&](Range block, Workspace& scratch) {
    const View<T> predicted = scratch.matrix<T>(block.count, n_outputs_);
    gather<double>(data.y, rows.slice(block), unscaled, scratch, Missing::refuse, "y");
    this->evaluate(Output::values, inputs, rows.slice(block), predicted, scratch);
    copy(predicted, answers.view().slice(block));
  });
  this->fit_intervals(data, answers.view());
}

template <class T>
void Regressor<T>::write_state(Record& record) const {
  record.set_integer("n_outputs", n_outputs_);
}

template <class T>
void Regressor<T>::read_state(const Record& record) {
  n_outputs_ = record.integer("n_outputs", 1, 1 << 24);
  require(!this->intervals_ || length(*this->intervals_) == n_outputs_,
          "'intervals' must have one record for each target");
}

template class Regressor<float>;
template class Regressor<double>;

}  // namespace ncfast
