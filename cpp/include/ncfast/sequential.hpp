// Networks that you compose from layers. For layers and losses of your own, see custom.hpp.
#pragma once

#include <memory>
#include <ncfast/activation.hpp>
#include <ncfast/custom_views.hpp>
#include <ncfast/gradient_options.hpp>
#include <ncfast/supervised.hpp>
#include <type_traits>
#include <variant>
#include <vector>

namespace ncfast {

/// A fully connected layer. Softmax and exp serve the last layer only.
struct Dense {
  explicit Dense(Index n_units, Activation f = Activation::identity)
      : units(n_units), activation(f) {}

  Index units;
  Activation activation;
};

template <class T>
struct SequentialState;

/// A chain of layers. Errors, threads and copies are as for a `Model`.
template <class T>
class Sequential {
 public:
  /// A built-in `Loss`, or a `CustomLoss<T>`, which is borrowed.
  struct AnyLoss {
    AnyLoss(Loss loss) : built_in(loss) {}
    AnyLoss(const LossFunctions<T>& loss) : custom(&loss) {}

    Loss built_in = Loss::squared_error;
    const LossFunctions<T>* custom = nullptr;
  };

  explicit Sequential(Index inputs);

  /// Adding a layer makes the network unfitted.
  Sequential& add(const Dense& layer) { return append(layer); }
  /// Keeps a copy of a layer that derives from `CustomLayer<T>`.
  template <class Own>
  Sequential& add(Own layer) {
    static_assert(std::is_base_of_v<LayerFunctions<T>, Own>,
                  "a layer must derive from CustomLayer<T>, for the network's own T");
    return append(std::make_shared<const Own>(std::move(layer)));
  }

  Index n_inputs() const { return sizes_.front(); }
  Index n_outputs() const { return sizes_.back(); }
  bool fitted() const { return state_ != nullptr; }

  /// Trains the network by any solver. `y` is (rows, outputs); for softmax outputs and a built-in
  /// loss it may be one column of class numbers from 0. Under `standardize` the inputs are scaled
  /// inside, and so are the targets of a linear `Dense` last layer under a built-in loss.
  Report fit(const Table& x, const Table& y, AnyLoss loss, const GradientOptions& options = {},
             const Table& sample_weight = {}, const Validation& validation = {});
  /// See the function of this name.
  double check_gradient(const Table& x, const Table& y, AnyLoss loss) const;

  // The members below throw unless the network is fitted.

  /// (rows, outputs), in raw units.
  template <class Out = Matrix<T>>
  Out predict(const Table& x) const {
    return predict_array(x);
  }
  Array<T> predict_array(const Table& x) const;
  /// The same for some rows, on this thread, as a model's `evaluate` needs it. Allocates nothing
  /// once `scratch` has grown.
  void evaluate(const Table& x, Selection rows, View<T> out, Workspace& scratch) const;
  /// Floating-point operations to predict one row, roughly.
  double work_per_row() const;

  /// A layer's weights in scaled units. Those of a `Dense` are (inputs + 1, units), biases last.
  Array<T> weights(Index layer) const;
  void set_weights(Index layer, const Array<T>& values);

  /// The fitted state, for the file of a model of your own.
  Record record() const;
  /// The inverse, on a network of the same layers, which need not be fitted. Throws on other
  /// shapes.
  void restore(const Record& record);

 private:
  using AnyLayer = std::variant<Dense, std::shared_ptr<const LayerFunctions<T>>>;

  Sequential& append(AnyLayer layer);
  const SequentialState<T>& state() const;
  /// The layers, without values or scalings.
  SequentialState<T> build() const;

  std::vector<AnyLayer> layers_;
  std::vector<Index> sizes_;
  std::shared_ptr<const SequentialState<T>> state_;
};

/// `net.fit(...)`.
template <class T>
Report fit(Sequential<T>& net, const Table& x, const Table& y, typename Sequential<T>::AnyLoss loss,
           const GradientOptions& options = {}, const Table& sample_weight = {},
           const Validation& validation = {}) {
  return net.fit(x, y, loss, options, sample_weight, validation);
}

/// How far back-propagation is from central differences, as a share of the gradient, in the worst
/// layer. It is taken at the fitted weights, or else at random ones, and costs two passes over the
/// rows for each weight. Smooth layers that are right give about 1e-8 in double and 1e-3 in float.
template <class T>
double check_gradient(const Sequential<T>& net, const Table& x, const Table& y,
                      typename Sequential<T>::AnyLoss loss) {
  return net.check_gradient(x, y, loss);
}

extern template class Sequential<float>;
extern template class Sequential<double>;

}  // namespace ncfast
