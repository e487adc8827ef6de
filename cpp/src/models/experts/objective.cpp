#include "models/experts/objective.hpp"

#include <cmath>

#include "base/blocks.hpp"
#include "data/rows.hpp"

namespace ncfast {

template <class T>
ExpertsObjective<T>::ExpertsObjective(const ExpertsState<T>& state, const Scaling& input,
                                      Dataset data, double noise_prior, bool validation)
    : Objective<T>(state.parameters.layout, data.samples, 3 * state.work_per_row()),
      state_(state),
      input_(input),
      data_(std::move(data)),
      noise_prior_(noise_prior),
      prior_share_(noise_prior > 0 ? 1 / data_.samples.count() : 0),
      validation_(validation) {}

// The loss of an imagined row with the error `noise_prior`, less its least value.
template <class T>
double ExpertsObjective<T>::add_prior(const T* parameters, double weight, T* gradient) const {
  const View<const T> log_noise = state_.log_noise.in(parameters);
  const double log_prior = std::log(noise_prior_);
  double loss = 0;
  for (Index k = 0; k < log_noise.rows; ++k)
    for (Index j = 0; j < log_noise.cols; ++j) {
      const double excess = log_noise(k, j) - log_prior, square = std::exp(-2 * excess);
      loss += excess + (square - 1) / 2;
      if (gradient) state_.log_noise.in(gradient)(k, j) += T(weight * (1 - square));
    }
  return weight * loss;
}

template <class T>
double ExpertsObjective<T>::accumulate(const T* parameters, Selection batch, T* gradient,
                                       std::uint64_t) const {
  return sweep(parameters, batch, gradient, [](const ExpertsBlock<T>&, Workspace&) {});
}

template <class T>
double ExpertsObjective<T>::sweep(
    const T* parameters, Selection batch, T* gradient,
    FunctionRef<void(const ExpertsBlock<T>&, Workspace&)> visit) const {
  // Sums across a vector's lanes end each block, so small models take longer ones.
  const double work = state_.work_per_row();
  const Index size = block_rows(work) * (work < 1e4 ? 2 : 1);
  double loss = 0;
  walk_blocks({0, batch.count}, size, [&](Range part, Workspace& scratch) {
    const ExpertsBlock<T> block(state_, parameters, data_, batch.slice(part), input_,
                                gradient ? Purpose::training : Purpose::prediction, scratch,
                                validation_);
    visit(block, scratch);
    loss += block.loss();
    if (gradient) block.add_gradient(gradient, scratch);
  });
  if (prior_share_ == 0) return loss;
  return loss + add_prior(parameters, prior_share_ * summed_weight(data_.samples, batch), gradient);
}

template class ExpertsObjective<float>;
template class ExpertsObjective<double>;

}  // namespace ncfast
