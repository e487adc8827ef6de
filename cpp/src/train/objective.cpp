#include "train/objective.hpp"

#include <cmath>

#include "base/blocks.hpp"
#include "linalg/eigen.hpp"

namespace ncfast {

template <class T>
Buffer<double> Objective<T>::sum(const T* parameters, Selection batch, bool with_gradient,
                                 std::uint64_t noise) const {
  const Index size = with_gradient ? layout_.size() : 0;
  const double work = with_gradient ? work_per_sample_ : work_per_sample_ / 3;
  return sum_chunks(batch.count, size + 1, work, [&](Range chunk, double* sums) {
    if (std::is_same_v<T, double> || !with_gradient) {
      T* gradient = with_gradient ? reinterpret_cast<T*>(sums) : nullptr;
      sums[size] += accumulate(parameters, batch.slice(chunk), gradient, noise);
      return;
    }
    const Workspace::Frame frame(thread_scratch());
    T* gradient = thread_scratch().take<T>(size);
    std::fill_n(gradient, size, T(0));
    sums[size] += accumulate(parameters, batch.slice(chunk), gradient, noise);
    for (Index i = 0; i < size; ++i) sums[i] += gradient[i];
  });
}

// A block of J at a time.
template <class T>
Buffer<double> Objective<T>::jacobian_gram(const T* parameters) const {
  const Selection samples = samples_.rows();
  const Index size = layout_.count(), stride = padded_stride<double>(size), each = jacobian_rows();
  const double work = double(each) * double(size) * double(size);
  return sum_chunks(samples.count, size * stride, work, [&](Range chunk, double* sums) {
    walk_blocks(chunk, divide_up(size > 2000 ? 48 : 96, each),
                [&](Range block, Workspace& scratch) {
                  const View<double> rows = scratch.matrix<double>(block.count * each, size);
                  clear(rows.columns({padded<double>(size) - line_size<double>, 1}));
                  jacobian(parameters, samples.slice(block), rows);
                  Product<double>(transposed(rows), rows, {sums, size, size, stride})
                      .upper_only()
                      .accumulate()
                      .run();
                });
  });
}

template <class T>
double Objective<T>::descend(T* parameters, Selection batch, const Step<T>& step) const {
  const Buffer<double> sums = sum(parameters, batch, true, step.noise);
  const Workspace::Frame frame(thread_scratch());
  T* gradient = thread_scratch().take<T>(layout_.size());
  for (Index i = 0; i < layout_.size(); ++i) gradient[i] = T(sums[i]);
  follow(gradient, step, parameters);
  return sums.back();
}

template <class T>
void Objective<T>::follow(const T* gradient, Step<T> step, T* parameters) const {
  if (step.clip_norm > 0) {
    const Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, 1>> summed(gradient, layout_.size());
    double norm = summed.norm();
    if (std::isinf(norm)) norm = summed.template cast<double>().norm();
    step.rule.scale = T(std::min<double>(step.rule.scale, step.clip_norm / norm));
  }
  for (const Segment& segment : layout_.segments())
    kernels<ProductKernels<T>>().update(step.rule_for(segment), segment.in(gradient),
                                        segment.in(parameters));
}

template class Objective<float>;
template class Objective<double>;

}  // namespace ncfast
