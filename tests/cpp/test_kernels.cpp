// The shared kernels against plain loops, at ragged sizes and at every instruction set.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "base/blocks.hpp"
#include "base/random.hpp"
#include "kernels/gather.hpp"
#include "kernels/product.hpp"
#include "kernels/units.hpp"

namespace ncfast {
namespace {

template <class T>
class Kernels : public testing::Test {
 protected:
  static constexpr double epsilon = std::numeric_limits<T>::epsilon();

  PaddedMatrix<T> draw(Index rows, Index cols, double range = 1) {
    PaddedMatrix<T> matrix(rows, cols);
    for (Index i = 0; i < rows; ++i)
      for (Index j = 0; j < cols; ++j) matrix(i, j) = T(random.uniform(-range, range));
    return matrix;
  }
  Index size(Index most) { return random.below(3) == 0 ? 1 : 1 + random.below(most); }

  Random random{1};
};
using Scalars = testing::Types<float, double>;
TYPED_TEST_SUITE(Kernels, Scalars);

std::vector<Isa> levels() {
  std::vector<Isa> usable;
  for (int isa = 0; isa <= int(active_isa()); ++isa) usable.push_back(Isa(isa));
  return usable;
}

double unit(Activation f, double z) {
  switch (f) {
    case Activation::logistic: return 1 / (1 + std::exp(-z));
    case Activation::tanh: return std::tanh(z);
    case Activation::relu: return std::max(z, 0.0);
    case Activation::exp: return std::exp(z);
    default: return z;
  }
}

TYPED_TEST(Kernels, ProductWithEveryEpilogue) {
  using T = TypeParam;
  for (const Isa isa : levels())
    for (int trial = 0; trial < 150; ++trial) {
      const Index m = this->size(20), n = this->size(150), k = this->size(trial % 5 ? 40 : 300);
      const bool flip_a = trial % 3 == 0, flip_b = trial % 2 == 0;
      const auto f = Activation(this->random.below(4));
      const auto epilogue = Epilogue(this->random.below(4));
      const PaddedMatrix<T> a = flip_a ? this->draw(k, m) : this->draw(m, k);
      const PaddedMatrix<T> b = flip_b ? this->draw(n, k) : this->draw(k, n);
      const PaddedMatrix<T> bias = this->draw(1, n), aux = this->draw(m, n);
      PaddedMatrix<T> c = this->draw(m, n);
      Product<T> product(flip_a ? transposed(a.view()) : Strided<T>(a.view()), b.view(), c.view());
      product.times(T(0.5)).plus_row(bias.row(0)).times_slope(f, aux.view());
      product.epilogue = epilogue;
      product.b_transposed = flip_b;
      kernels_for<ProductKernels<T>>(isa).multiply(product);

      for (Index i = 0; i < m; ++i)
        for (Index j = 0; j < n; ++j) {
          double z = bias(0, j);
          for (Index l = 0; l < k; ++l)
            z += 0.5 * (flip_a ? a(l, i) : a(i, l)) * (flip_b ? b(j, l) : b(l, j));
          const double y = aux(i, j), slopes[] = {1, y * (1 - y), 1 - y * y, double(y > 0)};
          const double expected[] = {z, unit(f, z), z * slopes[int(f)], z * y};
          ASSERT_NEAR(c(i, j), expected[int(epilogue)], 200 * this->epsilon)
              << isa_name(isa) << ": " << m << " x " << n << " x " << k;
        }
    }
}

// Threads share out rows, so a part may take another path through the caches than the whole.
TYPED_TEST(Kernels, LargeProductsHaveTheBitsOfTheirParts) {
  using T = TypeParam;
  for (const Isa isa : levels())
    for (int trial = 0; trial < 10; ++trial) {
      const auto epilogue = Epilogue(trial % 5);
      const bool updates = epilogue == Epilogue::update, flip_b = trial >= 5 && !updates;
      const Index m = (updates ? 520 : 50) + this->size(30), n = 520 + this->size(70),
                  k = (trial == 4 ? 1 : 260) + this->size(60);
      const PaddedMatrix<T> a = this->draw(m, k), b = flip_b ? this->draw(n, k) : this->draw(k, n);
      const PaddedMatrix<T> aux = this->draw(m, n);
      PaddedMatrix<T> whole = this->draw(2 * m, n), parts = whole;
      const UpdateRule<T> rule{false, true, 0.125, 0.25, 0.5, 0.75, 0, 0, m * whole.view().stride};
      const auto multiply = [&](PaddedMatrix<T>& c, Range rows) {
        Product<T> product(a.view().slice(rows), b.view(), c.view().slice(rows));
        product.accumulate().times_slope(Activation(1 + trial % 3), aux.view().slice(rows));
        product.update(rule).epilogue = epilogue;
        product.b_transposed = flip_b;
        kernels_for<ProductKernels<T>>(isa).multiply(product);
      };
      multiply(whole, {0, m});
      for (Index part = 0; part < 20; ++part) multiply(parts, share_of(m, 20, part));
      for (Index i = 0; i < 2 * m; ++i)
        ASSERT_TRUE(std::equal(whole.row(i), whole.row(i) + n, parts.row(i)))
            << isa_name(isa) << ", trial " << trial << ", row " << i;
    }
}

TYPED_TEST(Kernels, FusedAdamStep) {
  using T = TypeParam;
  for (const Isa isa : levels())
    for (int trial = 0; trial < 20; ++trial) {
      const Index m = this->size(20), n = this->size(90), k = this->size(200);
      const PaddedMatrix<T> a = this->draw(m, k), b = this->draw(k, n);
      PaddedMatrix<T> state = this->draw(3 * m, n);
      for (Index i = 2 * m; i < 3 * m; ++i)
        for (Index j = 0; j < n; ++j) state(i, j) = 1 + std::abs(state(i, j));
      const PaddedMatrix<T> old = state;
      const UpdateRule<T> rule{
          true, false, 0.125, 0.25, 0.5, 0.75, 0.875, 0.0625, m * state.view().stride};
      kernels_for<ProductKernels<T>>(isa).multiply(
          Product<T>(a.view(), b.view(), state.view().slice({0, m})).update(rule));
      for (Index i = 0; i < m; ++i)
        for (Index j = 0; j < n; ++j) {
          double g = 0.25 * old(i, j);
          for (Index l = 0; l < k; ++l) g += 0.125 * a(i, l) * b(l, j);
          const double first = 0.75 * old(m + i, j) + 0.25 * g;
          const double second = 0.875 * old(2 * m + i, j) + 0.125 * g * g;
          ASSERT_NEAR(state(i, j), old(i, j) - 0.5 * first / (std::sqrt(second) + 0.0625),
                      std::max(50 * this->epsilon, 1e-11));
        }
    }
}

TYPED_TEST(Kernels, ActivationsKeepTheirDigitsAtEveryScale) {
  using T = TypeParam;
  for (const Isa isa : levels())
    for (const Activation f : {Activation::logistic, Activation::tanh, Activation::exp})
      for (const double range : {1e-20, 1e-3, 0.5, 3.0, 80.0}) {
        const PaddedMatrix<T> z = this->draw(3, 333, range);
        PaddedMatrix<T> y = z;
        kernels_for<UnitKernels<T>>(isa).activate(f, y.view());
        for (Index j = 0; j < 333; ++j)
          ASSERT_NEAR(y(2, j) / unit(f, z(2, j)), 1, 5 * this->epsilon) << z(2, j);
      }
}

TYPED_TEST(Kernels, SoftmaxCrossEntropy) {
  using T = TypeParam;
  for (const Isa isa : levels())
    for (const Index n : {2, 7, 16, 26, 67}) {
      const Index m = 35;
      const PaddedMatrix<T> z = this->draw(m, n, 30), weights = this->draw(1, m);
      PaddedMatrix<T> deltas = z, targets(m, n);
      for (Index i = 0; i < m; ++i) targets(i, i % n) = 1;
      std::vector<T> losses(m);
      kernels_for<UnitKernels<T>>(isa).loss_and_deltas({Activation::softmax, Loss::log_loss},
                                                       deltas.view(), targets.view(),
                                                       weights.row(0), losses.data());
      for (Index i = 0; i < m; ++i) {
        double sum = 0;
        for (Index j = 0; j < n; ++j) sum += std::exp(double(z(i, j)));
        ASSERT_NEAR(losses[i], weights(0, i) * (std::log(sum) - z(i, i % n)), 200 * this->epsilon);
        for (Index j = 0; j < padded<T>(n); ++j) {
          const double delta = j < n ? std::exp(double(z(i, j))) / sum - targets(i, j) : 0;
          ASSERT_NEAR(deltas(i, j), weights(0, i) * delta, 20 * this->epsilon);
        }
      }
    }
}

TYPED_TEST(Kernels, GatherInEitherOrderFindsNaN) {
  using T = TypeParam;
  for (const Isa isa : levels())
    for (int trial = 0; trial < 60; ++trial) {
      const Index m = this->size(30), n = this->size(30);
      const bool by_rows = trial % 2;
      PaddedMatrix<float> table(this->draw(31, 31).view());
      const PaddedMatrix<double> scaling(this->draw(2, n).view());
      const Index stride = table.view().stride;
      const DenseSource source{table.row(0),         Dtype::float32, by_rows ? stride : 1,
                               by_rows ? 1 : stride, scaling.row(0), scaling.row(1)};
      std::vector<RowId> listed(m);
      for (RowId& row : listed) row = RowId(this->random.below(31));
      const Selection rows = trial % 4 < 2 ? Selection(Range{1, m}) : Selection(listed.data(), m);
      const auto cell = [&](Index i, Index j) -> float& {
        return by_rows ? table(rows[i], j) : table(j, rows[i]);
      };
      PaddedMatrix<T> out = this->draw(m, padded<T>(n));
      const auto gather = [&] {
        return kernels_for<GatherKernels<T>>(isa).gather(source, rows, out.view().columns({0, n}));
      };
      ASSERT_TRUE(gather());
      for (Index i = 0; i < m; ++i)
        for (Index j = 0; j < out.cols(); ++j)
          ASSERT_EQ(out(i, j), j < n ? T((cell(i, j) - scaling(0, j)) * scaling(1, j)) : 0);
      cell(this->random.below(m), this->random.below(n)) = std::nanf("");
      ASSERT_FALSE(gather());
    }
}

}  // namespace
}  // namespace ncfast
