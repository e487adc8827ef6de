// Generalised LVQ, with or without a learnt matrix in its distance.
#include "base/blocks.hpp"
#include "models/lvq/lvq_rules.hpp"

namespace ncfast {
namespace {

// A row costs logistic(steepness * mu), where mu = (d+ - d-) / (d+ + d-) is negative when the row
// is classified rightly.
template <class T>
class GlvqObjective final : public Objective<T> {
 public:
  GlvqObjective(const LvqState<T>& state, const Dataset& data, double steepness, double sparsity,
                double work)
      : Objective<T>(state.parameters.layout, data.samples, work),
        state_(state),
        data_(data),
        steepness_(steepness),
        sparsity_(sparsity) {}

  Index features() const override { return data_.x.cols; }
  double accumulate(const T* parameters, Selection batch, T* gradient,
                    std::uint64_t) const override {
    const LvqMetric<T> metric = state_.metric_for(parameters);
    const View<const T> prototypes = state_.prototypes.in(parameters);
    double loss = 0;
    walk_blocks(
        {0, batch.count}, block_rows(this->work_per_sample()),
        [&](Range block, Workspace& scratch) {
          const Selection rows = batch.slice(block);
          const View<T> x = gather<T>(data_.x, rows, state_.frame, scratch, Missing::allow);
          // Rows 2i and 2i + 1 belong to the nearest right and wrong prototypes of row i.
          const int* rivals = find_rivals(metric, x, rows, scratch);
          const View<T> differences = scratch.matrix<T>(2 * rows.count, x.cols);
          clear(differences);
          for (Index r = 0; r < differences.rows; ++r)
            if (rivals[r] >= 0)
              subtract_present(x.row(r / 2), prototypes.row(rivals[r]), x.cols, differences.row(r));
          const View<const T> images = metric.project(differences, scratch);

          const View<T> by_image = scratch.matrix<T>(images.rows, images.cols);
          clear(by_image);
          for (Index i = 0; i < rows.count; ++i) {
            const double right = squared_length(images.row(2 * i), images.cols);
            const double wrong = squared_length(images.row(2 * i + 1), images.cols);
            const double sum = right + wrong + 1e-30, weight = data_.samples.weight(rows[i]);
            const double cost = 1 / (1 + std::exp(-steepness_ * (right - wrong) / sum));
            loss += weight * cost;
            const double slope = weight * steepness_ * cost * (1 - cost) * 4 / sum / sum;
            for (Index j = 0; j < images.cols; ++j) {
              by_image(2 * i, j) = T(slope * wrong * images(2 * i, j));
              by_image(2 * i + 1, j) = T(-slope * right * images(2 * i + 1, j));
            }
          }
          if (!gradient) return;

          View<T> by_difference = by_image;
          if (!metric.euclidean()) {
            Product<T>(transposed(differences), by_image, state_.omega.in(gradient))
                .accumulate()
                .run();
            by_difference = scratch.matrix<T>(differences.rows, x.cols);
            Product<T>(by_image, state_.omega.in(parameters), by_difference).transpose_b().run();
          }
          const View<T> by_prototype = state_.prototypes.in(gradient);
          for (Index r = 0; r < differences.rows; ++r)
            for (Index j = 0; j < x.cols && rivals[r] >= 0; ++j)
              by_prototype(rivals[r], j) -= std::isnan(x(r / 2, j)) ? T(0) : by_difference(r, j);
        });
    if (metric.euclidean() || sparsity_ == 0) return loss;
    return loss + penalise(parameters, sparsity_ * summed_weight(data_.samples, batch), gradient);
  }

 private:
  // A group lasso on the rows of omega. Like the cost, it ignores the scale of omega. Without it,
  // several prototypes a class use the useless features to learn the training rows by heart.
  double penalise(const T* parameters, double weight, T* gradient) const {
    const auto omega = map(state_.omega.in(parameters));
    const double whole = omega.norm() + 1e-30, softness = 1e-9 * whole;
    double sum = 0;
    for (Index j = 0; j < omega.rows(); ++j) sum += omega.row(j).norm();
    for (Index j = 0; gradient && j < omega.rows(); ++j) {
      const double slope =
          1 / std::max<double>(omega.row(j).norm(), softness) - sum / whole / whole;
      map(state_.omega.in(gradient)).row(j) += T(weight * slope / whole) * omega.row(j);
    }
    return weight * (sum / whole - 1);
  }

  // A row that lacks one of its two gets -1 for both, and so costs one half.
  const int* find_rivals(const LvqMetric<T>& metric, View<const T> x, Selection rows,
                         Workspace& scratch) const {
    int* rivals = scratch.take<int>(2 * rows.count);
    std::fill_n(rivals, 2 * rows.count, -1);
    metric.each_row(x, scratch, [&](Index i, T* distances) {
      const Range own = state_.members[data_.code(rows[i])];
      const T* right = std::min_element(distances + own.first, distances + own.end());
      std::fill_n(distances + own.first, own.count, T(INFINITY));
      const int wrong = metric.least(distances).index;
      if (own.count == 0 || wrong < 0) return;
      rivals[2 * i] = int(right - distances);
      rivals[2 * i + 1] = wrong;
    });
    return rivals;
  }

  const LvqState<T>& state_;
  const Dataset& data_;
  double steepness_, sparsity_;
};

}  // namespace

template <class T>
void train_by_gradient(const LvqTask<T>& task, LvqState<T>& state, Report& report) {
  const LvqOptions& options = task.options;
  const double features = double(state.frame.size()), rank = double(state.omega.cols);
  const double work =
      (3 * double(state.prototypes.rows) + 200) * (features + 8) + 14 * features * rank;
  const double sparsity = plan_sparsity(options, map(state.class_sizes).sum());
  const GlvqObjective<T> training(state, task.rows.training, options.steepness, sparsity, work);
  const GlvqObjective<T> validation(state, task.rows.validation, options.steepness, 0, work);

  minimise<T>({training, task.rows.validates() ? &validation : nullptr, task.initialise}, options,
              task.plan.gradient, task.start, state.parameters, report);
}

template void train_by_gradient(const LvqTask<float>&, LvqState<float>&, Report&);
template void train_by_gradient(const LvqTask<double>&, LvqState<double>&, Report&);

}  // namespace ncfast
