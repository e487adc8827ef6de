// Minus the log-likelihood of a mixture of experts, with the prior on a regressor's noise.
#pragma once

#include "base/function_ref.hpp"
#include "models/experts/block.hpp"

namespace ncfast {

template <class T>
class ExpertsObjective final : public Objective<T> {
 public:
  /// Keeps references to `state` and `input`, but does not read the state's own parameter values.
  /// A `noise_prior` of 0 leaves the prior out, as is right for validation.
  ExpertsObjective(const ExpertsState<T>& state, const Scaling& input, Dataset data,
                   double noise_prior, bool validation = false);

  Index features() const override { return data_.x.cols; }
  double accumulate(const T* parameters, Selection batch, T* gradient,
                    std::uint64_t noise) const override;

  const ExpertsState<T>& state() const { return state_; }
  /// How many rows' weight the prior on each noise has.
  double prior_weight() const { return prior_share_ * this->samples().total_weight(); }

  /// `accumulate` without noise, which also shows each block to `visit` before going backward.
  double sweep(const T* parameters, Selection batch, T* gradient,
               FunctionRef<void(const ExpertsBlock<T>&, Workspace&)> visit) const;

 private:
  double add_prior(const T* parameters, double weight, T* gradient) const;

  const ExpertsState<T>& state_;
  const Scaling& input_;
  Dataset data_;
  double noise_prior_, prior_share_;
  bool validation_;
};

extern template class ExpertsObjective<float>;
extern template class ExpertsObjective<double>;

}  // namespace ncfast
