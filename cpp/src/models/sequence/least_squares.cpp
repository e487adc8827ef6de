#include "models/sequence/least_squares.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "linalg/eigen.hpp"
#include "linalg/linalg.hpp"
#include "train/log_search.hpp"

namespace ncfast {
namespace {

// Enough rows to place the ridge, on which the error depends only weakly.
constexpr Index most_left_out = 1000;

// A feature's scale is its spread plus this share of the median spread of its kind, so that a unit
// that is seldom active does not become loud.
constexpr double spread_floor = 0.5;
// Smaller spreads are the rounding errors of floats of about 1.
constexpr double least_spread = 1e-6;

// The ridge, over the mean weight of a row and the number of features.
constexpr double first_ridge = 0.03, ridge_factor = 4, smallest_ridge = 1e-9, largest_ridge = 1e4;

}  // namespace

RidgeRegression::RidgeRegression(Index rows, std::vector<Index> groups, Index n_targets)
    : groups_(std::move(groups)),
      n_targets_(n_targets),
      rows_(rows),
      by_rows_(rows <= n_features()) {
  const Index kept = by_rows_ ? rows : std::min(rows, most_left_out);
  const Index side = by_rows_ ? rows : row_size();
  require_memory(
      8.0 * (2.0 * double(kept) * double(row_size()) + 3.0 * double(side) * double(side)),
      "solver='ridge'", "use fewer or smaller layers");
  kept_ = {kept, row_size()};
  products_ = {side, side};
  mean_ = squares_ = std::vector<double>(row_size());
}

void RidgeRegression::add(View<double> rows, const double* weights) {
  if (seen_ == 0) origin_.assign(rows.data, rows.data + row_size());
  for (Index i = 0; i < rows.rows; ++i, ++seen_) {
    VectorMap<double> row = map(rows.row(i), row_size());
    row -= map(origin_);
    map(mean_) += weights[i] * row;
    map(squares_) += weights[i] * row.cwiseAbs2();
    total_weight_ += weights[i];
    if (seen_ * kept_.rows() >= length(weights_) * rows_ && length(weights_) < kept_.rows()) {
      std::copy_n(row.data(), row_size(), kept_.row(length(weights_)));
      weights_.push_back(weights[i]);
    }
    if (!by_rows_) row *= std::sqrt(weights[i]);
  }
  if (!by_rows_) add_gram(rows, products_.view());
}

// Centres the targets too, which leaves the intercepts free of the ridge.
void RidgeRegression::standardise() {
  map(mean_) /= total_weight_;
  std::vector<double> spread(n_features());
  std::vector<std::vector<double>> by_group(*std::max_element(groups_.begin(), groups_.end()) + 1);
  for (Index j = 0; j < n_features(); ++j) {
    spread[j] = std::sqrt(std::max(0.0, squares_[j] / total_weight_ - mean_[j] * mean_[j]));
    by_group[groups_[j]].push_back(spread[j]);
  }
  for (std::vector<double>& group : by_group) std::sort(group.begin(), group.end());
  inverse_scale_.assign(row_size(), 1);
  for (Index j = 0; j < n_features(); ++j) {
    const std::vector<double>& group = by_group[groups_[j]];
    inverse_scale_[j] =
        spread[j] > least_spread ? 1 / (spread[j] + spread_floor * group[group.size() / 2]) : 0;
  }
  for (Index i = 0; i < kept_.rows(); ++i) {
    VectorMap<double> row = map(kept_.row(i), row_size());
    row = std::sqrt(weights_[i]) * (row - map(mean_)).cwiseProduct(map(inverse_scale_));
  }
  if (by_rows_) {
    const View<const double> x = kept_.view().columns({0, n_features()});
    return run_blocked(Product<double>(x, x, products_.view()).transpose_b().upper_only());
  }
  for (Index i = 0; i < row_size(); ++i)
    for (Index j = i; j < row_size(); ++j)
      products_(i, j) = (products_(i, j) - total_weight_ * mean_[i] * mean_[j]) *
                        inverse_scale_[i] * inverse_scale_[j];
}

// With G = X X' + alpha I, the residuals are alpha inverse(G) Y. A row's error when it is left out
// is its residual over one minus its leverage, to which the intercept adds the row's share of the
// weight. Leaves the rows' coefficients, inverse(G) Y, in place of the weights.
bool RidgeRegression::solve_by_rows(double alpha, Solution& solution) const {
  PaddedMatrix<double> factor = products_, inverse(rows_, rows_);
  add_to_diagonal(factor.view(), alpha);
  if (!cholesky(factor.view())) return false;
  invert_upper(factor.view(), inverse.view());
  solution.weights = PaddedMatrix<double>(kept_.view().columns({n_features(), n_targets_}));
  cholesky_solve(factor.view(), solution.weights.view());
  solution.errors = solution.weights;
  map(solution.errors) *= alpha;
  std::vector<double> leverages(rows_);
  for (Index i = 0; i < rows_; ++i)
    leverages[i] = 1 - alpha * map(inverse.row(i), rows_).squaredNorm();
  leave_out(leverages, solution);
  return true;
}

// With X'X + alpha I = U'U, a row's leverage is the squared norm of inverse(U') x.
bool RidgeRegression::solve_by_features(double alpha, Solution& solution) const {
  const Range features{0, n_features()}, targets{n_features(), n_targets_};
  PaddedMatrix<double> factor(products_.view().slice(features).columns(features));
  add_to_diagonal(factor.view(), alpha);
  if (!cholesky(factor.view())) return false;
  solution.weights = PaddedMatrix<double>(products_.view().slice(features).columns(targets));
  cholesky_solve(factor.view(), solution.weights.view());
  solution.errors = PaddedMatrix<double>(kept_.view().columns(targets));
  run_blocked(Product<double>(kept_.view(), solution.weights.view(), solution.errors.view())
                  .times(-1)
                  .accumulate());
  PaddedMatrix<double> whitened(n_features(), kept_.rows());
  map(whitened) = map(kept_.view().columns(features)).transpose();
  solve_upper_transposed(factor.view(), whitened.view());
  std::vector<double> leverages(kept_.rows());
  for (Index j = 0; j < n_features(); ++j)
    map(leverages) += map(whitened.row(j), kept_.rows()).cwiseAbs2();
  leave_out(leverages, solution);
  return true;
}

void RidgeRegression::leave_out(const std::vector<double>& leverages, Solution& solution) const {
  const double weight = map(weights_).sum();
  solution.training_error = map(solution.errors).squaredNorm() / weight;
  for (Index i = 0; i < kept_.rows(); ++i) {
    VectorMap<double> errors = map(solution.errors.row(i), n_targets_);
    errors /= std::max(1 - leverages[i] - weights_[i] / total_weight_, 1e-14);
    solution.held_out_error += errors.squaredNorm() / weight;
    errors /= std::sqrt(weights_[i]);
  }
}

RidgeRegression::Solution RidgeRegression::solve(std::optional<double> alpha) {
  const Range features{0, n_features()}, targets{n_features(), n_targets_};
  PaddedMatrix<double> observed(kept_.view().columns(targets));
  map(observed).rowwise() += map(origin_.data() + targets.first, n_targets_).transpose();
  standardise();

  Solution best;
  const auto score = [&](double ridge) {
    check_interrupt();
    Solution tried;
    tried.alpha = ridge;
    if (!(by_rows_ ? solve_by_rows(ridge, tried) : solve_by_features(ridge, tried)))
      return HUGE_VAL;
    const double error = tried.held_out_error;
    if (best.alpha == 0 || error < best.held_out_error) best = std::move(tried);
    return error;
  };
  const double unit = total_weight_ / double(rows_) * double(n_features());
  if (alpha)
    score(std::max(*alpha, smallest_ridge * unit));
  else
    minimise_on_log_scale(score, first_ridge * unit, ridge_factor, smallest_ridge * unit,
                          largest_ridge * unit);
  require(best.alpha > 0, "the read-out's equations are singular; raise alpha");

  PaddedMatrix<double> weights(n_features() + 1, n_targets_);
  if (by_rows_)
    run_blocked(Product<double>(transposed(kept_.view()), best.weights.view(),
                                weights.view().slice(features)));
  else
    copy(best.weights.view(), weights.view().slice(features));
  map(mean_) += map(origin_);
  VectorMap<double> intercepts = map(weights.row(n_features()), n_targets_);
  intercepts = map(mean_.data() + targets.first, n_targets_);
  for (Index j = 0; j < n_features(); ++j) {
    map(weights.row(j), n_targets_) *= inverse_scale_[j];
    intercepts -= mean_[j] * map(weights.row(j), n_targets_);
  }
  best.weights = std::move(weights);
  best.variance = map(kept_.view().columns(targets)).squaredNorm() / map(weights_).sum();
  best.targets = std::move(observed);
  best.row_weights = weights_;
  return best;
}

}  // namespace ncfast
