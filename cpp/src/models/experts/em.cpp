// The E step finds the responsibilities, and in the same pass each network's gradient and curvature
// under them. The M step is one Newton step for each network: for a linear Gaussian expert that is
// weighted least squares, and for a linear softmax one step of iteratively reweighted least
// squares. A step that would lower the likelihood is taken again with more damping.
#include "models/experts/em.hpp"

#include <cmath>

#include "base/blocks.hpp"
#include "linalg/eigen.hpp"
#include "linalg/linalg.hpp"
#include "models/experts/curvature.hpp"

namespace ncfast {
namespace {

struct Expectation {
  Buffer<double> sums;           // The curvatures come first.
  std::vector<double> gradient;  // Packed, with weight decay.
  std::vector<double> counts;    // Each expert's summed responsibility.
  double loss = 0;
};

template <class T>
class Em {
 public:
  Em(const ExpertsObjective<T>& objective, double alpha)
      : objective_(objective),
        state_(objective.state()),
        layout_(objective.layout()),
        curvatures_(state_),
        decay_(layout_.count()) {
    for (const Segment& segment : layout_.segments())
      if (segment.decays)
        std::fill_n(&decay_[segment.packed_offset], segment.rows * segment.cols, alpha);
  }

  Expectation expect(const T* parameters) const {
    const Samples& samples = objective_.samples();
    const Index at_gradient = curvatures_.size(), at_counts = at_gradient + layout_.size();
    const Index at_loss = at_counts + state_.gate();
    const double work = objective_.work_per_sample() + curvatures_.work_per_row();
    Expectation found;
    found.sums = sum_chunks(samples.size(), at_loss + 1, work, [&](Range chunk, double* sums) {
      const Workspace::Frame frame(thread_scratch());
      T* gradient = thread_scratch().take<T>(layout_.size());
      std::fill_n(gradient, layout_.size(), T(0));
      sums[at_loss] +=
          objective_.sweep(parameters, samples.rows().slice(chunk), gradient,
                           [&](const ExpertsBlock<T>& block, Workspace& scratch) {
                             curvatures_.add(block, sums, scratch);
                             double* counts = scratch.take<double>(state_.gate());
                             kernels<ExpertsKernels<T>>().sum_rows(block.inference.shares, counts);
                             map(sums + at_counts, state_.gate()) += map(counts, state_.gate());
                           });
      map(sums + at_gradient, layout_.size()) +=
          map(gradient, layout_.size()).template cast<double>();
    });

    found.counts.assign(&found.sums[at_counts], &found.sums[at_loss]);
    found.loss = found.sums[at_loss];
    found.gradient = packed(&found.sums[at_gradient]);
    const std::vector<double> values = packed(parameters);
    map(found.gradient) += map(decay_).cwiseProduct(map(values));
    found.loss += map(decay_).dot(map(values).cwiseAbs2()) / 2;
    return found;
  }

  // False if a curvature is not positive at this damping.
  bool maximise(const Expectation& found, double damping, const T* parameters, T* next) const {
    std::vector<double> values = packed(parameters), step = found.gradient;
    for (Index n = 0; n <= state_.gate(); ++n) {
      const Range span = curvatures_.span(n);
      PaddedMatrix<double> curvature = curvatures_.matrix(n, parameters, found.sums.data());
      // One row's worth keeps an expert that has lost all its rows from taking wild steps.
      auto diagonal = map(curvature).diagonal();
      const Samples& samples = objective_.samples();
      const double typical = samples.total_weight() / samples.count() + diagonal.mean();
      diagonal.array() += map(&decay_[span.first], span.count).array() + damping * typical;
      if (!cholesky(curvature.view())) return false;
      cholesky_solve(curvature.view(), &step[span.first]);
      map(&values[span.first], span.count) -= map(&step[span.first], span.count);
    }
    // The slope by log noise is count * (1 - mean squared error / variance), which gives that
    // ratio.
    const View<double> log_noise = state_.log_noise.in_packed(values.data());
    const View<const double> slopes = state_.log_noise.in_packed(found.gradient.data());
    for (Index k = 0; k < log_noise.rows; ++k)
      for (Index j = 0; j < log_noise.cols; ++j) {
        const double ratio = 1 - slopes(k, j) / (found.counts[k] + objective_.prior_weight());
        log_noise(k, j) += std::log(std::max(ratio, 1e-4)) / 2;
      }
    layout_.unpack(values.data(), next);
    return true;
  }

 private:
  template <class S>
  std::vector<double> packed(const S* padded_values) const {
    std::vector<double> values(layout_.count());
    layout_.pack(padded_values, values.data());
    return values;
  }

  const ExpertsObjective<T>& objective_;
  const ExpertsState<T>& state_;
  const Layout<T>& layout_;
  Curvatures<T> curvatures_;
  std::vector<double> decay_;
};

}  // namespace

template <class T>
void train_by_em(const ExpertsObjective<T>& training, const Objective<T>* validation,
                 Driver& driver, Parameters<T>& parameters, double& damping, Report& report) {
  // A softmax is flat along one direction, where the least damping must outweigh rounding.
  constexpr double least_damping = sizeof(T) == 4 ? 1e-5 : 1e-8, most_damping = 1e4;
  const Em<T> em(training, parameters.choices.alpha);
  const double total_weight = training.samples().total_weight();
  parameters.reset_moments();
  Expectation current = em.expect(parameters.data());
  Buffer<T> next = parameters.values;

  Loop loop;
  loop.loss_floor = 1;  // A log-density may be near zero, and its changes are in nats.
  loop.pass = [&](Index) -> Pass {
    damping = std::clamp(damping / 4, least_damping, most_damping);
    for (; damping <= most_damping; damping = std::max(10 * damping, 1e-4)) {
      if (!em.maximise(current, damping, parameters.data(), next.data())) continue;
      Expectation tried = em.expect(next.data());
      if (!(tried.loss <= current.loss)) continue;
      current = std::move(tried);
      parameters.values = next;
      return {current.loss / total_weight};
    }
    return {current.loss / total_weight, "no_progress"};
  };
  loop.signature = [&] { return current.loss; };
  if (validation)
    stop_early(loop, parameters.values, [&] { return validation->mean_loss(parameters.data()); });
  driver.run(loop, report);
}

template void train_by_em(const ExpertsObjective<float>&, const Objective<float>*, Driver&,
                          Parameters<float>&, double&, Report&);
template void train_by_em(const ExpertsObjective<double>&, const Objective<double>*, Driver&,
                          Parameters<double>&, double&, Report&);

}  // namespace ncfast
