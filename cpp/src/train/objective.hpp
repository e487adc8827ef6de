// What a model supplies in order to be trained by any solver.
#pragma once

#include <cstdint>
#include <ncfast/dataset.hpp>

#include "kernels/product.hpp"
#include "train/layout.hpp"

namespace ncfast {

/// One minibatch step, as a solver asks for it.
template <class T>
struct Step {
  UpdateRule<T> rule;
  double clip_norm = 0;     ///< The longest mean gradient that is followed; 0 for no limit.
  std::uint64_t noise = 0;  ///< Seeds dropout and the like.
  Selection next;           ///< The batch after this one, for prefetching.
  Index stage = 0;          ///< Which of its batch's `steps_for` steps this is.

  UpdateRule<T> rule_for(const Segment& segment) const {
    UpdateRule<T> own = rule;
    own.rate *= T(segment.rate);
    if (!segment.decays) own.decay = 0;
    return own;
  }
};

/// A loss that is a weighted sum over samples, as a function of a flat parameter vector. Samples
/// are rows, sequences or windows; a `Selection` holds their ids, as `samples().rows()` gives them.
/// Weight decay is the solver's business.
template <class T>
class Objective {
 public:
  /// `work_per_sample` is for the loss and its gradient. Keeps a reference to `layout`.
  Objective(const Layout<T>& layout, Samples samples, double work_per_sample)
      : work_per_sample_(work_per_sample), layout_(layout), samples_(std::move(samples)) {}
  virtual ~Objective() = default;

  const Layout<T>& layout() const { return layout_; }
  const Samples& samples() const { return samples_; }
  double work_per_sample() const { return work_per_sample_; }

  /// The width of the table whose rows are the samples, if there is one.
  virtual Index features() const { return 1; }

  /// The weighted loss, summed over `batch`. Unless `gradient` is null, adds the loss's gradient to
  /// it, leaving its padding zero. `noise` seeds training noise; 0 means none. Runs on one thread,
  /// maybe on several batches at once; a batch may hold thousands of samples.
  virtual double accumulate(const T* parameters, Selection batch, T* gradient,
                            std::uint64_t noise) const = 0;

  /// Moves the parameters by one step, and returns the summed loss before it. The default is built
  /// on `accumulate`; a model overrides it to fuse the update into its own products.
  virtual double descend(T* parameters, Selection batch, const Step<T>& step) const;

  /// How many steps a batch makes. With more than one, each `descend` takes a share of its loss.
  virtual Index steps_for(Selection /*batch*/) const { return 1; }

  /// For Levenberg-Marquardt: rows of the Jacobian for each sample; 0 if that solver cannot be
  /// used.
  virtual Index jacobian_rows() const { return 0; }
  /// Fills `rows` (batch.count * jacobian_rows(), layout().count()) with a matrix J, in packed
  /// columns, for which J'J is the Gauss-Newton curvature of the summed, weighted loss.
  virtual void jacobian(const T* /*parameters*/, Selection /*batch*/, View<double> /*rows*/) const {
  }

  /// Whether the loss is half a sum of squares, whose noise level the evidence must estimate.
  virtual bool is_least_squares() const { return true; }

  /// `accumulate` on all threads, with sums in double. The first `layout().size()` values are the
  /// gradient, if that is wanted, and the last value is the loss.
  Buffer<double> sum(const T* parameters, Selection batch, bool with_gradient,
                     std::uint64_t noise = 0) const;

  // The passes of a full-batch solver. A model that learns from remote samples overrides both.

  /// `sum` over all samples.
  virtual Buffer<double> sum_all(const T* parameters, bool with_gradient) const {
    return sum(parameters, samples_.rows(), with_gradient);
  }
  /// J'J over all samples: the upper triangle of a padded square matrix of side `layout().count()`.
  virtual Buffer<double> jacobian_gram(const T* parameters) const;

  /// The weighted mean loss of all samples.
  double mean_loss(const T* parameters) const {
    return sum_all(parameters, false).back() / samples_.total_weight();
  }

 protected:
  /// Moves the parameters by a batch's summed gradient, clipped as `step` says.
  void follow(const T* gradient, Step<T> step, T* parameters) const;

  double work_per_sample_;

 private:
  const Layout<T>& layout_;
  Samples samples_;
};

extern template class Objective<float>;
extern template class Objective<double>;

}  // namespace ncfast
