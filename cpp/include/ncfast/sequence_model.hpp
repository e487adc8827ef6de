// The verbs of every network that reads sequences: see rnn.hpp and tdnn.hpp for the models.
#pragma once

#include <map>
#include <memory>
#include <ncfast/activation.hpp>
#include <ncfast/gradient_options.hpp>
#include <ncfast/row_model.hpp>
#include <ncfast/sequences.hpp>
#include <string>
#include <vector>

namespace ncfast {

/// A recurrent unit. The equations and the order of the gates are PyTorch's.
enum class Cell { elman, gru, lstm };

/// How a unit's outputs at all steps become one value for a sequence. Join several with `|`: the
/// read-out then sees all units under each of them, in this order.
enum class Pooling {
  mean = 1,
  last = 2,
  max = 4,
  positive = 8  ///< The share of steps at which the output is above zero. It has no gradient.
};

constexpr Pooling operator|(Pooling a, Pooling b) { return Pooling(int(a) | int(b)); }
constexpr bool includes(Pooling all, Pooling one) { return (int(all) & int(one)) != 0; }

/// What one row of `y` belongs to.
enum class TargetsPer { sequence, step };

/// The shape of a network, with all that was left automatic filled in.
struct SequenceStructure {
  std::optional<Cell> cell;  ///< Empty for a time-delay network.
  std::vector<Index> hidden_sizes;
  std::vector<Index> delays;                 ///< Of each time-delay layer.
  Activation activation = Activation::tanh;  ///< Of time-delay layers.
  Pooling pooling = Pooling::last;
  TargetsPer targets = TargetsPer::sequence;
  Index n_outputs = 0;
  std::vector<Index> dilations = {};  ///< The steps between the taps of each time-delay layer.
  /// Whether every layer reads the input and feeds the read-out, as under `Solver::ridge`.
  /// Otherwise each reads the one before it.
  bool side_by_side = false;
};

/// What a model's options say of its layers. Whatever is empty is left to the data, and a list of
/// one number serves all layers.
struct NamedLayers {
  bool recurrent = false;
  Auto<Cell> cell;
  Auto<Index> count;
  std::vector<Index> sizes, delays, dilations;
  Activation activation = Activation::relu;
  std::optional<Index> truncation;
};

/// Every solver but Levenberg-Marquardt applies. `batch_size` counts sequences. Left to itself, a
/// fit with one target a sequence chooses between `Solver::ridge` and Adam; naming the layers or an
/// option of gradient descent means Adam.
struct SequenceOptions : GradientOptions {
  /// For one target a sequence.
  Auto<Pooling> pooling;
  /// By default told from the number of rows of `y`.
  Auto<TargetsPer> targets;
  /// `sgd` and `adam` shorten a batch's mean gradient to this length.
  std::optional<double> clip_norm = 1.0;
  /// Standard deviation of the noise added to scaled inputs during training, for `sgd` and `adam`.
  double input_noise = 0;

  void describe(Fields& fields);
};

template <class T>
struct SequenceState;

/// Runs a fitted network one step at a time. It has its own state and keeps the weights it was made
/// with. Give each thread its own.
template <class T>
class Stream {
 public:
  Stream(std::shared_ptr<const SequenceState<T>> model, Scaling input);
  /// A copy goes on from the same state, on its own.
  Stream(const Stream& other);
  Stream& operator=(const Stream& other);
  Stream(Stream&&) noexcept;
  Stream& operator=(Stream&&) noexcept;
  ~Stream();

  /// Takes the next step, any Eigen vector of `n_features` raw values, and gives `n_outputs()`
  /// targets or class probabilities: those of this step, or of the sequence so far. They are valid
  /// until the next call. Uses no allocation, lock or thread. If it throws, the state is unchanged.
  const Array<T>& step(const Table& x);
  /// The same for a block (steps, features), with a row of answers for each step.
  Array<T> run(const Table& block);
  /// Starts a new sequence: at rest, or in `initial_state`, one row as `state` gives it.
  void reset(const Table& initial_state = {});

  /// One row that holds, layer by layer, a recurrent layer's outputs and then an LSTM's cells, or
  /// the steps in a delay line from the oldest on. Inputs are in raw units.
  Array<double> state() const;
  /// The state and what has been pooled so far, bit for bit, for `restore` on a stream of the same
  /// model.
  std::string snapshot() const;
  void restore(std::string_view snapshot);

  Index n_outputs() const;

 private:
  struct Runner;
  std::unique_ptr<Runner> runner_;
};

/// Members throw unless the model is fitted. Answers have a row for each sequence or for each step,
/// as `y` had. Among targets for each step, NaN marks one that is missing.
template <class T>
class SequenceModel : public Model {
 public:
  using Scalar = T;
  using Weights = std::map<std::string, Array<double>>;

  Dtype dtype() const override { return dtype_of<T>; }
  const SequenceStructure& structure() const;
  const SolverChoices& choices() const;

  /// Targets in raw units, or class probabilities.
  Array<T> answer(const Sequences& x) const;
  /// (total steps, units): the outputs of one hidden layer; by default, of all that feed the
  /// read-out.
  Array<T> hidden_states(const Sequences& x, std::optional<Index> layer = {}) const;
  /// A new stream, at the start of a sequence. It may outlive the model.
  Stream<T> stream() const;

  /// (total steps, layers): how much of the error at the end of a sequence reaches each of its
  /// steps. An entry is the norm of that error's derivative by one layer's net inputs, with no
  /// truncation.
  Array<T> gradient_norms(const Sequences& x, const Table& y) const;

  /// Weights (inputs, units) and biases (1, units) by name, in the user's units.
  Weights weights() const;
  /// Replaces the weights that are named. Throws on an unknown name or a wrong shape.
  void set_weights(const Weights& weights);

 protected:
  virtual NamedLayers layers() const = 0;
  /// `classes` is empty for a regressor.
  const Report& train(const Sequences& x, const Table& y, const Table& sample_weight,
                      const SequenceValidation& validation, const Labels& classes, bool partial);
  /// (steps, n_outputs): the answers when each is fed back as the next input.
  Array<T> feed_back(const Table& prefix, Index steps) const;
  TargetsPer targets_per(const Sequences& x, const Table& y, bool resuming);
  void write_state(Record& record) const override;
  void read_state(const Record& record) override;

  Labels classes_;

 private:
  const SequenceState<T>& state() const;

  std::shared_ptr<const SequenceState<T>> state_;
};

template <class T>
class SequenceRegressor : public SequenceModel<T> {
 public:
  /// `y` is (sequences, targets) or (total steps, targets), in raw units like `x`. `sample_weight`
  /// has one value >= 0 for each sequence.
  const Report& fit(const Sequences& x, const Table& y, const Table& sample_weight = {},
                    const SequenceValidation& validation = {});
  /// One pass over these sequences, going on from earlier calls.
  const Report& partial_fit(const Sequences& x, const Table& y, const Table& sample_weight = {});

  /// (sequences, targets) or (total steps, targets), in raw units.
  template <class Out = Matrix<T>>
  Out predict(const Sequences& x) const {
    return this->answer(x);
  }
  /// The number of targets; 0 before a fit.
  Index n_outputs() const { return this->fitted() ? this->structure().n_outputs : 0; }
  /// The coefficient of determination over all sequences or steps, averaged over the targets.
  double score(const Sequences& x, const Table& y, const Table& sample_weight = {}) const;
  /// The (steps, features) that follow `prefix` (any steps, features) when each output becomes the
  /// next input. Throws unless there are as many targets as features.
  Array<T> generate(const Table& prefix, Index steps) const {
    return this->feed_back(prefix, steps);
  }
};

template <class T>
class SequenceClassifier : public SequenceModel<T> {
 public:
  /// `y` is one column of integer labels, for each sequence or for each step. `sample_weight` has
  /// one value >= 0 for each sequence. Throws unless there are two classes or more.
  const Report& fit(const Sequences& x, const Table& y, const Table& sample_weight = {},
                    const SequenceValidation& validation = {});
  /// One pass over these sequences. The first call must list all the `classes` that will come.
  const Report& partial_fit(const Sequences& x, const Table& y,
                            const std::vector<int>& classes = {}, const Table& sample_weight = {});

  /// One column of labels.
  template <class Out = Matrix<int>>
  Out predict(const Sequences& x) const {
    return predict_labels(x);
  }
  /// The same, as an `Array`.
  Array<int> predict_labels(const Sequences& x) const { return labels_of(this->answer(x)); }
  /// A column for each class, in the order of `classes().values`.
  template <class Out = Matrix<T>>
  Out predict_proba(const Sequences& x) const {
    return this->answer(x);
  }
  /// The weighted share of sequences or steps that are labelled rightly.
  double score(const Sequences& x, const Table& y, const Table& sample_weight = {}) const;
  /// The labels that follow `prefix` (any steps, classes) when each becomes the next input, as a
  /// one in its class's column. Throws unless there are as many classes as features.
  Array<int> generate(const Table& prefix, Index steps) const {
    return labels_of(this->feed_back(prefix, steps));
  }

  const Labels& classes() const { return this->classes_; }
  /// Sets `names` and `dtype` of the classes. Throws unless there is one name for each, or none.
  void name_classes(std::vector<std::string> names, std::string dtype);

 protected:
  void write_state(Record& record) const override;
  void read_state(const Record& record) override;

 private:
  Array<int> labels_of(const Array<T>& probabilities) const;
};

extern template class Stream<float>;
extern template class Stream<double>;
extern template class SequenceModel<float>;
extern template class SequenceModel<double>;
extern template class SequenceRegressor<float>;
extern template class SequenceRegressor<double>;
extern template class SequenceClassifier<float>;
extern template class SequenceClassifier<double>;

}  // namespace ncfast
