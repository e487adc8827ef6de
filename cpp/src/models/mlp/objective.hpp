// An MLP's loss and score on a dataset, whose rows may lie in other processes.
#pragma once

#include "models/mlp/state.hpp"
#include "nn/objective.hpp"

namespace ncfast {

template <class T>
class MlpObjective final : public NetworkObjective<T> {
 public:
  /// Keeps references to `state` and `input`, but does not read the state's own parameter values.
  MlpObjective(const MlpState<T>& state, const Scaling& input, Dataset data,
               const MlpOptions& options, bool validation = false);

  Buffer<double> sum_all(const T* parameters, bool with_gradient) const override;
  Buffer<double> jacobian_gram(const T* parameters) const override;

  /// The weighted accuracy or, for real targets, the coefficient of determination.
  double score(const T* parameters) const;

 private:
  using NetworkObjective<T>::network_;
  using NetworkObjective<T>::input_;
  using NetworkObjective<T>::data_;

  /// All that a remote part needs in order to make this objective, at these parameters.
  Record request(const T* parameters, std::string_view wanted) const;

  const MlpState<T>& state_;
};

extern template class MlpObjective<float>;
extern template class MlpObjective<double>;

}  // namespace ncfast
