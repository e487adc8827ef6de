#include "nn/loss.hpp"

#include <numeric>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "train/names.hpp"
#include "train/output_slopes.hpp"

namespace ncfast {

template <class T>
double OutputLoss<T>::sum(View<T> net, View<const T> targets, const T* weights, Workspace& scratch,
                          double earlier) const {
  T* const losses = scratch.take<T>(net.rows);
  (*this)(net, targets, weights, losses);
  return std::accumulate(losses, losses + net.rows, earlier);
}

template <class T>
void OutputLoss<T>::apply_custom(View<T> net, View<const T> targets, const T* weights,
                                 T* losses) const {
  Workspace& scratch = thread_scratch();
  const Workspace::Frame frame(scratch);
  const OutputSlopes<T> units(criterion.output, net, scratch);
  clear(net);
  custom->evaluate_views(units.outputs(), targets, losses, net);
  units.errors_to_deltas(net);
  for (Index i = 0; weights && i < net.rows; ++i) {
    losses[i] *= weights[i];
    for (Index j = 0; j < net.cols; ++j) net(i, j) *= weights[i];
  }
}

void require_defined(Loss loss, Activation output) {
  const bool probabilities = output == Activation::softmax || output == Activation::logistic;
  require(loss == Loss::log_loss  ? probabilities
          : loss == Loss::poisson ? output == Activation::exp
                                  : loss == Loss::squared_error || output != Activation::softmax,
          "loss='", name_of(loss, loss_names), "' is not defined for output_activation='",
          activation_table[int(output)].name, "'");
}

template struct OutputLoss<float>;
template struct OutputLoss<double>;

}  // namespace ncfast
