// What committees and boosting share: fitted members, each with a weight.
#pragma once

#include <memory>
#include <ncfast/supervised.hpp>
#include <vector>

namespace ncfast {

/// A pass is the training of one member. Of the limits only `max_time` and `callback` apply.
///
/// Members are fresh copies of an `estimator`, each with a seed drawn from `random_state` and with
/// no callback. They share the ensemble's encoder, and take its `n_threads` and `encoding` if those
/// are set. Turning `standardize` off turns it off in them too.
struct EnsembleOptions : IterativeOptions {
  void describe(Fields& fields);
};

/// How the members' answers become one.
enum class Combination {
  average,  ///< Of values or probabilities. A classifier that has none casts a vote.
  vote,     ///< Each class gets the share of the weight of the members that choose it.
  median    ///< The weighted median of each target.
};

template <class T>
struct Members;

/// `Base` is `Classifier<T>` or `Regressor<T>`. Functions throw unless the model is fitted.
///
/// A classifier's scores are (classes * probability - 1) / (classes - 1); for two classes, the
/// second's less the first's.
template <class Base>
class Ensemble : public Base {
  using T = typename Base::Scalar;

 public:
  Index n_members() const;
  /// Valid until the next fit. Throws unless `index` is from 0 to `n_members() - 1`.
  const Base& member(Index index) const;
  /// Not negative. Only their ratios matter to a prediction.
  const std::vector<double>& member_weights() const;
  /// Each member's weighted mean error on the training rows, as its kind of ensemble defines it.
  const std::vector<double>& member_errors() const;
  /// (rows, members * columns): what each member adds for each class or target, before weighting.
  Array<T> member_predictions(const Table& x) const;

  InputPolicy input_policy() const override;
  void relabel(std::shared_ptr<const Encoder> encoder) override;
  Index output_size(Output output) const override;
  double work_per_row() const override;
  void evaluate(Output output, const Table& x, Selection rows, View<T> out,
                Workspace& scratch) const override;
  void choose(const Table& x, Selection rows, int* out, Workspace& scratch) const override;

 protected:
  virtual Combination combination() const = 0;
  /// The models that the options name to copy.
  virtual std::vector<std::shared_ptr<const Model>> prototypes() const = 0;
  CommonOptions input_options() const override;
  const Members<T>& members() const;
  void adopt(Members<T> members);
  void write_state(Record& record) const override;
  void read_state(const Record& record) override;

 private:
  std::shared_ptr<const Members<T>> members_;
};

extern template class Ensemble<Classifier<float>>;
extern template class Ensemble<Classifier<double>>;
extern template class Ensemble<Regressor<float>>;
extern template class Ensemble<Regressor<double>>;

}  // namespace ncfast
