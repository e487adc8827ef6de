// An MLP's loss on a dataset.
#pragma once

#include "kernels/units.hpp"
#include "models/mlp/state.hpp"

namespace ncfast {

template <class T>
class MlpObjective final : public Objective<T> {
 public:
  /// Keeps references to `state` and `input`, but does not read the state's own parameter values.
  MlpObjective(const MlpState<T>& state, const Scaling& input, Dataset data, double huber_delta,
               bool validation = false);

  Index features() const override { return data_.x.cols; }
  double accumulate(const T* parameters, Selection batch, T* gradient,
                    std::uint64_t noise) const override;
  double descend(T* parameters, Selection batch, const Step<T>& step) const override;
  Index jacobian_rows() const override { return state_.n_outputs(); }
  void jacobian(const T* parameters, Selection batch, View<double> rows) const override;
  Buffer<double> sum_all(const T* parameters, bool with_gradient) const override;
  Buffer<double> jacobian_gram(const T* parameters) const override;
  bool is_least_squares() const override {
    return criterion_.loss == Loss::squared_error || criterion_.loss == Loss::huber;
  }

  /// The weighted accuracy or, for real targets, the coefficient of determination.
  double score(const T* parameters) const;

 private:
  Purpose purpose(bool with_gradient, std::uint64_t noise) const;
  /// All that a remote part needs in order to make this objective, at these parameters.
  Record request(const T* parameters, std::string_view wanted) const;
  /// Goes forward, writes each row's loss, and leaves the output deltas in the trace.
  void propagate(const T* parameters, Selection rows, const Trace<T>& trace, std::uint64_t noise,
                 T* losses) const;

  const MlpState<T>& state_;
  const Network<T>& network_;
  const Scaling& input_;
  Dataset data_;
  Criterion criterion_;
  const char *x_name_, *y_name_;
};

extern template class MlpObjective<float>;
extern template class MlpObjective<double>;

}  // namespace ncfast
