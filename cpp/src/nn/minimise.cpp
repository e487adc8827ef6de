// A user's function as an objective of one sample.
#include <ncfast/minimise.hpp>

#include "base/errors.hpp"
#include "io/fields.hpp"
#include "linalg/linalg.hpp"
#include "nn/gradient_check.hpp"
#include "train/trainer.hpp"

namespace ncfast {
namespace {

Layout<double> one_row(Index size) {
  require(size > 0, "the weights must not be empty");
  Layout<double> layout;
  layout.add("weights", 1, size, true);
  return layout;
}

// Adds to the diagonal until the matrix is positive definite, so that steps lead downhill.
void make_definite(PaddedMatrix<double>& hessian, double largest_entry) {
  for (double shift = 1e-3 * largest_entry; std::isfinite(shift); shift *= 2) {
    PaddedMatrix<double> factor = hessian;
    if (cholesky(factor.view())) return;
    for (Index i = 0; i < hessian.rows(); ++i) hessian(i, i) += shift;
  }
}

class FunctionObjective final : public Objective<double> {
 public:
  FunctionObjective(const PlainFunction& function, const Layout<double>& layout)
      : Objective(layout, Samples(1), double(layout.size())),
        function_(function),
        size_(layout.count()) {}

  double accumulate(const double* weights, Selection, double* gradient,
                    std::uint64_t) const override {
    std::vector<double> slopes(size_);
    const double value = function_.evaluate(weights, slopes.data());
    for (Index i = 0; gradient && i < size_; ++i) gradient[i] += slopes[i];
    return value;
  }

  Index jacobian_rows() const override { return 1; }

  // The Hessian stands in for J'J, which makes Levenberg-Marquardt a damped Newton method.
  Buffer<double> jacobian_gram(const double* weights) const override {
    std::vector<double> at(weights, weights + size_), above(size_), below(size_);
    PaddedMatrix<double> hessian(size_, size_);
    double largest = 0;
    for (Index i = 0; i < size_; ++i) {
      check_interrupt();
      const double step = difference_step(weights[i], function_.epsilon);
      at[i] = weights[i] + step;
      function_.evaluate(at.data(), above.data());
      at[i] = weights[i] - step;
      function_.evaluate(at.data(), below.data());
      at[i] = weights[i];
      for (Index j = i; j < size_; ++j) {
        hessian(i, j) = (above[j] - below[j]) / (2 * step);
        require(std::isfinite(hessian(i, j)), "solver='lm' needs a finite gradient around weight ",
                i, " = ", weights[i], "; use 'lbfgs'");
        largest = std::max(largest, std::abs(hessian(i, j)));
      }
    }
    make_definite(hessian, largest > 0 ? largest : 1);
    return {hessian.row(0), hessian.row(size_)};
  }

 private:
  const PlainFunction& function_;
  Index size_;
};

}  // namespace

Report PlainFunction::minimise(std::vector<double>& weights, const GradientOptions& given) const {
  GradientOptions options = checked_options(given);
  require(!options.evidence && !options.early_stopping.value_or(false),
          "the evidence and early_stopping need rows of data, which a plain function lacks");
  SolverDefaults defaults;
  defaults.solver = options.solver.value_or(Solver::lbfgs);
  defaults.max_iter = 1000;
  defaults.alpha = 0;
  // A model stops where noise in its data outweighs further progress. A function has no noise.
  if (!options.tol) options.tol = uses_minibatches(defaults.solver) ? 0 : 100 * epsilon;

  Parameters<double> parameters(one_row(length(weights)), options.random_state);
  std::copy(weights.begin(), weights.end(), parameters.data());
  const FunctionObjective objective(*this, parameters.layout);
  Report report;
  with_threads(1, 0, [&] {
    require(std::isfinite(objective.mean_loss(parameters.data())),
            "the objective is not finite at the starting weights");
    ncfast::minimise<double>({objective, nullptr, {}}, options, defaults, Start::fresh, parameters,
                             report);
  });
  std::copy_n(parameters.data(), weights.size(), weights.begin());
  return report;
}

double PlainFunction::check_gradient(const std::vector<double>& weights) const {
  const Layout<double> layout = one_row(length(weights));
  Buffer<double> parameters(layout.size());
  layout.unpack(weights.data(), parameters.data());
  double error = 0;
  with_threads(
      1, 0, [&] { error = gradient_error(FunctionObjective(*this, layout), parameters, epsilon); });
  return error;
}

}  // namespace ncfast
