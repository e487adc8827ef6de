// A network's loss on the rows of a table.
#pragma once

#include <ncfast/scaling.hpp>

#include "nn/loss.hpp"
#include "nn/network.hpp"

namespace ncfast {

/// What disturbs a network while a minibatch solver trains it.
struct TrainingNoise {
  double inputs = 0;   ///< The standard deviation added to scaled inputs.
  double dropout = 0;  ///< The share of hidden units that is silenced.

  /// `seed` is 0 for no noise.
  Purpose purpose(bool with_gradient, std::uint64_t seed) const {
    if (seed != 0 && dropout > 0) return Purpose::training_with_dropout;
    return with_gradient ? Purpose::training : Purpose::prediction;
  }
};

/// Whether the first layer takes lazy steps on these rows, as `SparseInput` describes them: they
/// have very many inputs, nearly all zeros. It does not depend on how they are stored.
bool takes_lazy_steps(const Dataset& data);

template <class T>
class NetworkObjective : public Objective<T> {
 public:
  /// Keeps references to the network, its layout and the scalings. For classes, `targets` leads
  /// from the output units' values to zeros and ones.
  NetworkObjective(const Network<T>& network, const Layout<T>& layout, const Scaling& input,
                   const Scaling& targets, Dataset data, OutputLoss<T> loss, TrainingNoise noise,
                   bool validation);

  Index features() const final { return data_.x.cols; }
  double accumulate(const T* parameters, Selection batch, T* gradient,
                    std::uint64_t noise) const final;
  double descend(T* parameters, Selection batch, const Step<T>& step) const final;
  /// The curvature of a user's loss is unknown, and the pinball loss has none.
  Index jacobian_rows() const final {
    return loss_.custom || loss_.criterion.loss == Loss::quantile ? 0 : network_.last().units;
  }
  void jacobian(const T* parameters, Selection batch, View<double> rows) const final;
  bool is_least_squares() const final {
    return loss_.criterion.loss == Loss::squared_error || loss_.criterion.loss == Loss::huber;
  }

 protected:
  const Network<T>& network_;
  const Scaling &input_, &targets_;
  Dataset data_;
  OutputLoss<T> loss_;
  TrainingNoise noise_;
  const char *x_name_, *y_name_;

 private:
  /// Sparse inputs are read at once; dense ones are left to `propagate`.
  Trace<T> start_trace(const Selection& rows, Purpose purpose, bool lazy, Workspace& scratch) const;
  /// Goes forward, writes each row's loss, and leaves the output deltas in the trace.
  void propagate(const T* parameters, const Selection& rows, const Trace<T>& trace,
                 std::uint64_t noise, T* losses) const;

  std::vector<double> filled_shares_;  ///< Empty unless steps are lazy.
  bool sparse_ = false;
};

extern template class NetworkObjective<float>;
extern template class NetworkObjective<double>;

}  // namespace ncfast
