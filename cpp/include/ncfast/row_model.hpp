// Models that take a table, and answer for each row on its own.
#pragma once

#include <ncfast/assessment.hpp>
#include <ncfast/dataset.hpp>
#include <ncfast/model.hpp>
#include <ncfast/table.hpp>
#include <ncfast/workspace.hpp>

namespace ncfast {

struct Moments;
class Intervals;
class RunningMoments;
struct TrialPlan;
template <class T>
class Trials;
template <class T>
struct Settlement;

/// The real-valued answers that a model may give for a row.
enum class Output {
  values,         ///< A regressor's `predict`.
  probabilities,  ///< `predict_proba`.
  scores,         ///< `decision_function`: one for each class, or one signed score for two.
  transform
};

/// Where a fit starts from.
enum class Start {
  fresh,
  warm,    ///< From the fitted state, by `warm_start`.
  partial  ///< One pass of `partial_fit`, from the fitted state if there is one.
};

/// A model implements `train` and `evaluate` for one block of rows. Bulk prediction on all
/// threads, and single-row prediction without allocation, follow from them here.
template <class T>
class RowModel : public Model {
 public:
  using Scalar = T;

  Dtype dtype() const override { return dtype_of<T>; }

  /// The shared fit: encodes and measures the inputs, moves a stream's scaling, and calls `train`.
  /// The targets are already checked, and labels are codes.
  const Report& fit_dataset(const Dataset& data, bool partial = false);

  /// What the trials showed; null if the last fit made none. Valid until the model next changes.
  const Assessment* assessment() const { return assessment_.get(); }
  /// The values of options that were left open. With them, a fit is repeated without trials.
  virtual Record settled_options() const;
  /// A few lines on the columns, what was chosen and why, and why training stopped.
  std::string summary() const;

  /// Fills in `plan`, and returns true, if a fresh fit to `data` should make trials.
  virtual bool plan_trials(const Dataset& /*data*/, TrialPlan& /*plan*/) const { return false; }
  /// Runs them. Needed only by a model that plans some.
  virtual Settlement<T> search(Trials<T>& trials) const;

  /// What this model asks of its inputs, under its present options.
  virtual InputPolicy input_policy() const;
  /// Throws unless the model is fitted. Valid until the model next changes.
  const Encoder& encoder() const;
  /// (rows, n_inputs): `x` as the model sees it before scaling.
  Array<double> encode(const Table& x) const;
  /// Gives one name to each level of a categorical `feature`, and numbers them as `Levels` says.
  void name_levels(Index feature, std::vector<std::string> names, std::string dtype);
  /// Replaces the encoder by one that differs only in the names and numbers of its levels.
  virtual void relabel(std::shared_ptr<const Encoder> encoder) { encoder_ = std::move(encoder); }

  /// (rows, output_size(Output::transform)), for models that have a transform.
  template <class Out = Matrix<T>>
  Out transform(const Table& x) const {
    return answer(Output::transform, x);
  }

  /// Answers for all rows of `x` (rows, n_features), in raw units.
  /// Throws if the model is not fitted or has no such output, or `x` is unfit for it.
  Array<T> answer(Output output, const Table& x) const;
  /// The same, into `out` (rows, output_size(output)).
  void answer(Output output, const Table& x, View<T> out) const;
  /// For each row of `x`, the code of its class, or the number of its cluster or unit. `out` has
  /// room for `x.rows` values. Throws as `answer` does.
  void winners(const Table& x, int* out) const;

  /// Scratch for the single-row calls, which then use no allocation, lock or thread.
  /// Make a new one after a fit.
  Workspace make_workspace() const;

  /// One row, from any Eigen vector of `n_features` values to a contiguous one of the right size.
  template <class Out>
  void answer(Output output, const Table& row, Out&& out, Workspace& scratch) const {
    static_assert(std::decay_t<Out>::InnerStrideAtCompileTime == 1, "out must be contiguous");
    answer_row(output, row, out.data(), out.size(), scratch);
  }
  /// The same for `winners`.
  int winner(const Table& row, Workspace& scratch) const;

  /// The number of columns of an output; 0 if this model does not have it.
  virtual Index output_size(Output output) const = 0;
  /// Floating-point operations to answer for one row, roughly.
  virtual double work_per_row() const = 0;
  /// Writes `output` for the given rows of the encoded `x`, in raw units, to `out`, which is not
  /// padded.
  /// Serial; its only memory is `scratch`, which the caller rewinds.
  virtual void evaluate(Output output, const Table& x, Selection rows, View<T> out,
                        Workspace& scratch) const = 0;
  /// The same for winners. By default the highest score wins.
  virtual void choose(const Table& x, Selection rows, int* out, Workspace& scratch) const;
  /// Whether `choose` applies.
  virtual bool has_winners() const { return output_size(Output::scores) > 0; }

 protected:
  /// A view of a raw `x` with the encoded columns. Throws unless the model is fitted, with its
  /// number of features. A view that is encoded already stays as it is.
  Table encoded(const Table& x) const;

  /// The options from which the encoder is chosen.
  virtual CommonOptions input_options() const { return common_options(); }
  /// Lets a fresh fit that reads the rows only once measure their `raw` columns in that pass.
  virtual std::shared_ptr<const Moments> measure_inputs(const Dataset& /*raw*/) { return nullptr; }
  /// For a model that is made without a fit: its inputs are only scaled.
  void set_plain_inputs(Scaling scaling);

  /// Sets `report_` and the model's own state, for encoded inputs under `data.scaling()`. That
  /// becomes `input_`, unless this sets another. `fitted()` tells whether the fit goes on from an
  /// earlier one. May throw at any point.
  virtual void train(const Dataset& data, Start start) = 0;
  /// Changes the state so that it answers as before under a new scaling.
  virtual void rescale(const Rescaling&) {}
  /// Takes note of the targets before `train`.
  virtual void adopt_targets(const Dataset&, bool /*resuming*/) {}
  virtual bool learns_online() const { return false; }
  /// After the weights are changed from outside, held-out figures no longer describe them.
  void forget_assessment();
  /// From the `answers` for the samples of `held_out`, whose inputs are raw unless it has `inputs`.
  void fit_intervals(const Dataset& held_out, View<const double> answers);

  /// For each target of a regressor, if it has held-out errors.
  std::shared_ptr<const std::vector<Intervals>> intervals_;

 private:
  void write_inputs(Record& record) const override;
  void read_inputs(const Record& record) override;
  bool fit_by_trials(const Dataset& data);
  void fit_settled(const Dataset& data, Start start, bool resuming);
  Index checked_size(Output output) const;
  Table as_row(const Table& vector) const;
  void answer_row(Output output, const Table& row, T* out, Index size, Workspace& scratch) const;

  std::shared_ptr<const Assessment> assessment_;
  std::shared_ptr<const RunningMoments> seen_;  // Only if the scaling follows a stream.
};

/// What a supervised model asks of its inputs unless it says otherwise: any column is taken, and
/// wild cells are clipped.
inline InputPolicy supervised_inputs(const CommonOptions& options) {
  InputPolicy policy;
  policy.missing = Missing::fill;
  policy.categories = policy.clips = true;
  policy.prefers_linear = false;
  policy.center = policy.scale = options.standardize;
  return policy;
}

/// A model that learns from inputs alone.
template <class T>
class Unsupervised : public RowModel<T> {
 public:
  /// `x` is (rows, features), in raw units; `sample_weight` has one value >= 0 for each row.
  const Report& fit(const Table& x, const Table& sample_weight = {}) {
    return this->fit_dataset({x, {}, Samples(x.rows, sample_weight), {}, {}});
  }
  /// One pass over these rows, going on from earlier calls. Throws if the model cannot do so.
  const Report& partial_fit(const Table& x, const Table& sample_weight = {}) {
    return this->fit_dataset({x, {}, Samples(x.rows, sample_weight), {}, {}}, true);
  }

 protected:
  // There are no targets to save.
  void write_state(Record&) const override {}
  void read_state(const Record&) override {}
};

extern template class RowModel<float>;
extern template class RowModel<double>;

}  // namespace ncfast
