// The verbs of every classifier and regressor of tables.
#pragma once

#include <ncfast/row_model.hpp>

namespace ncfast {

/// Held-out rows for early stopping, in the same form as the training data.
struct Validation {
  Table x;
  Table y;
  Table sample_weight = {};
};

/// Predictions take `x` (rows, n_features) in raw units. They throw if the model is not fitted or
/// has no such output, on another number of columns, on infinity, and on NaN unless the model takes
/// it as a missing value. Any number of threads may predict at once, each with its own `scratch`.
template <class T>
class Classifier : public RowModel<T> {
 public:
  /// `x` is (rows, features), in raw units. `y` is one column of integer labels or, for models that
  /// allow several labels a row, a matrix of zeros and ones. `sample_weight` has one value >= 0
  /// for each row. Throws unless there are two classes or more.
  const Report& fit(const Table& x, const Table& y, const Table& sample_weight = {},
                    const Validation& validation = {});
  /// One pass over these rows, going on from earlier calls. The first call must list all the
  /// `classes` that will come. Throws if the model cannot learn in this way.
  const Report& partial_fit(const Table& x, const Table& y, const std::vector<int>& classes = {},
                            const Table& sample_weight = {});

  /// One column of labels or, for a multi-label model, (rows, labels) zeros and ones.
  template <class Out = Matrix<int>>
  Out predict(const Table& x) const {
    return predict_labels(x);
  }
  /// The same, as an `Array`.
  Array<int> predict_labels(const Table& x) const;
  /// (rows, classes), in the order of `classes().values`.
  template <class Out = Matrix<T>>
  Out predict_proba(const Table& x) const {
    return this->answer(Output::probabilities, x);
  }
  /// (rows, classes), where the highest wins; for two classes one column, positive for the second.
  template <class Out = Matrix<T>>
  Out decision_function(const Table& x) const {
    return this->answer(Output::scores, x);
  }
  /// The weighted share of rows that are labelled rightly.
  double score(const Table& x, const Table& y, const Table& sample_weight = {}) const;

  /// The label of one row, with no allocation, lock or thread.
  int predict(const Table& row, Workspace& scratch) const;
  /// Its probabilities likewise, into a contiguous Eigen vector with a place for each class.
  template <class Out>
  void predict_proba(const Table& row, Out&& out, Workspace& scratch) const {
    this->answer(Output::probabilities, row, out, scratch);
  }

  /// Empty before a fit.
  const Labels& classes() const { return classes_; }
  /// Sets `names` and `dtype` of the classes. Throws unless there is one name for each, or none.
  void name_classes(std::vector<std::string> names, std::string dtype);

 protected:
  virtual bool allows_multilabel() const { return false; }
  void adopt_targets(const Dataset& data, bool resuming) override;
  /// Derived classes call these first.
  void write_state(Record& record) const override;
  void read_state(const Record& record) override;

  Labels classes_;
};

/// Predictions take their input, throw and share threads as those of a `Classifier` do.
template <class T>
class Regressor : public RowModel<T> {
 public:
  /// `x` is (rows, features) and `y` is (rows, targets), both in raw units. `sample_weight` has one
  /// value >= 0 for each row.
  const Report& fit(const Table& x, const Table& y, const Table& sample_weight = {},
                    const Validation& validation = {});
  /// One pass over these rows, going on from earlier calls. Throws if the model cannot do so.
  const Report& partial_fit(const Table& x, const Table& y, const Table& sample_weight = {});

  /// (rows, targets), in raw units.
  template <class Out = Matrix<T>>
  Out predict(const Table& x) const {
    return this->answer(Output::values, x);
  }
  /// One row, with no allocation, lock or thread.
  template <class Out>
  void predict(const Table& row, Out&& out, Workspace& scratch) const {
    this->answer(Output::values, row, out, scratch);
  }
  /// The coefficient of determination, averaged over the targets.
  double score(const Table& x, const Table& y, const Table& sample_weight = {}) const;

  /// (rows, 2 * targets): the lower and upper end for each target. A new row's target lies between
  /// them with probability `coverage`. Throws unless the fit made trials, or `calibrate` was
  /// called.
  Array<T> predict_interval(const Table& x, double coverage = 0.9) const;
  /// Takes the errors for `predict_interval` from rows that the model has not trained on.
  void calibrate(const Table& x, const Table& y, const Table& sample_weight = {});

  /// The number of targets; 0 before a fit.
  Index n_outputs() const { return n_outputs_; }
  Index output_size(Output output) const override {
    return output == Output::values ? n_outputs_ : 0;
  }

 protected:
  void adopt_targets(const Dataset& data, bool resuming) override;
  /// Derived classes call these first.
  void write_state(Record& record) const override;
  void read_state(const Record& record) override;

  Index n_outputs_ = 0;
};

extern template class Classifier<float>;
extern template class Classifier<double>;
extern template class Regressor<float>;
extern template class Regressor<double>;

}  // namespace ncfast
