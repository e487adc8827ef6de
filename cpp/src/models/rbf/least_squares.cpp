#include "models/rbf/least_squares.hpp"

#include <climits>
#include <cmath>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/remote.hpp"
#include "linalg/eigen.hpp"
#include "linalg/linalg.hpp"
#include "models/rbf/plan.hpp"

namespace ncfast::rbf {
namespace {

template <class T>
View<T> square(T* values, Index side) {
  return {values, side, side, padded_stride<double>(side)};
}

void add_rows(const Problem& problem, const Basis& basis, Range range, Index block_size,
              View<double> sums) {
  const Samples& samples = problem.data.samples;
  walk_blocks(range, block_size, [&](Range block, Workspace& shared) {
    const View<double> table = shared.matrix<double>(block.count, sums.cols);
    for_blocks(block.count, basis.work_per_row(), [&](Range part, Workspace& scratch) {
      const Selection rows = samples.rows().slice(block).slice(part);
      const View<double> own = table.slice(part);
      for (Index i = 0; i < own.rows; ++i)
        std::fill(&own(i, basis.size()), own.row(i) + padded<double>(own.cols), 0.0);
      basis.expand(problem.inputs_of(rows, scratch), own, scratch);
      copy(problem.targets_of(rows, scratch), own.columns({basis.size(), problem.outputs()}));
      if (samples.weighted())
        for (Index i = 0; i < own.rows; ++i) map(own).row(i) *= std::sqrt(samples.weight(rows[i]));
    });
    add_gram(table, sums);
  });
}

const RemotePass normal_pass("normal equations", [](const Part& part, const Record& arguments) {
  const Index features = part.data.x.cols;
  const Problem problem{part.data, Scaling::read(arguments, "input", features),
                        Scaling::read(arguments, "target", Record::any)};
  const Basis basis(RbfKernel(arguments.integer("kernel", 0, INT_MAX)),
                    arguments.array<double>("centers", {Record::any, features}),
                    {arguments.vector<double>("center_widths"),
                     arguments.vector<double>("input_widths", features)},
                    Tail(features, arguments.integer("degree", -1, INT_MAX)));
  return normal_sums(problem, basis).flat;
});

Buffer<double> sum_parts(const Problem& problem, const Basis& basis) {
  Index degree = -1;
  while (Tail::count(basis.features(), degree) < double(basis.tail().size())) ++degree;
  Record arguments;
  problem.input.write(arguments, "input");
  problem.targets.write(arguments, "target");
  arguments.set_integer("kernel", int(basis.kernel()));
  arguments.set_array("centers", basis.centers().view());
  arguments.set_vector("center_widths", basis.widths().of_center);
  arguments.set_vector("input_widths", basis.widths().of_input);
  arguments.set_integer("degree", degree);
  return normal_pass.sum(problem.data.samples, std::move(arguments));
}

Buffer<double> sum_rows(const Problem& problem, const Basis& basis) {
  const Index side = basis.size() + problem.outputs(), rows = problem.data.samples.size();
  require_memory(8.0 * 5 * double(side) * double(side),
                 join("least squares on ", basis.size(), " units"),
                 "use a smaller n_centers or degree");
  if (problem.data.samples.remote()) return sum_parts(problem, basis);
  const Index size = side * padded_stride<double>(side);
  // While a copy of the sums fits in a thread's cache, threads share out the rows; then, the sums.
  if (side <= 640)
    return sum_chunks(rows, size, basis.work_per_row() + double(side * side),
                      [&](Range chunk, double* sums) {
                        add_rows(problem, basis, chunk, 96, square(sums, side));
                      });
  Buffer<double> sums(size);
  add_rows(problem, basis, {0, rows}, 768, square(sums.data(), side));
  return sums;
}

// Gram-Schmidt on the columns of a design, from their sums alone: a Cholesky factorisation in the
// order in which they are taken.
class Orthogonalisation {
 public:
  Orthogonalisation(const NormalSums& sums, Index most)
      : sums_(sums),
        components_(most, sums.side()),
        squares_(map(sums.gram()).diagonal()),
        overlaps_(sums.cross()),
        squared_error_(sums.target_squares()) {}

  Index rank() const { return rank_; }
  double squared_error() const { return squared_error_; }
  /// The squared norm of the part of column `j` that is orthogonal to those taken.
  double square(Index j) const { return squares_[j]; }
  /// How much taking it would lower the squared error.
  double gain(Index j) const { return map(overlaps_).row(j).squaredNorm() / squares_[j]; }

  void take(Index pivot) {
    check_interrupt();
    const View<double> earlier = components_.view().slice({0, rank_}),
                       next = components_.view().slice({rank_, 1});
    for (Index j = 0; j < next.cols; ++j) next(0, j) = sums_(pivot, j);
    Product<double>(transposed(earlier.columns({pivot, 1})), earlier, next)
        .times(-1)
        .accumulate()
        .run();
    map(next) /= std::sqrt(squares_[pivot]);
    const auto design = map(next.data, sums_.size),
               targets = map(next.data + sums_.size, sums_.outputs);
    squared_error_ -= targets.squaredNorm();
    squares_ -= design.cwiseAbs2();
    map(overlaps_) -= design.lazyProduct(targets.transpose());
    squares_[pivot] = 0;
    ++rank_;
  }

 private:
  const NormalSums& sums_;
  PaddedMatrix<double> components_;  // Row r: those of each column along orthonormal vector r.
  Eigen::VectorXd squares_;
  Array<double> overlaps_;  // The products of the columns' orthogonal parts with the targets.
  double squared_error_;
  Index rank_ = 0;
};

}  // namespace

View<const double> NormalSums::all() const { return square(flat.data(), side()); }

double NormalSums::target_squares() const { return map(all()).diagonal().tail(outputs).sum(); }

NormalSums NormalSums::subset(std::vector<Index> columns) const {
  NormalSums part{length(columns), outputs, {}};
  for (Index k = 0; k < outputs; ++k) columns.push_back(size + k);
  part.flat.resize(part.side() * padded_stride<double>(part.side()));
  const View<double> sums = square(part.flat.data(), part.side());
  for (Index i = 0; i < sums.rows; ++i)
    for (Index j = i; j < sums.cols; ++j) sums(i, j) = (*this)(columns[i], columns[j]);
  return part;
}

NormalSums normal_sums(const Problem& problem, const Basis& basis) {
  return {basis.size(), problem.outputs(), sum_rows(problem, basis)};
}

NormalEquations::NormalEquations(Basis basis, NormalSums sums, Extent extent, RbfPenalty penalty)
    : System(std::move(basis), extent.total_weight),
      sums_(std::move(sums)),
      floor_(sums_.size),
      extent_(std::move(extent)),
      penalty_(penalty) {
  map(floor_) = extent_.floor * map(sums_.gram()).diagonal().array() + 1e-24 * total_weight();
  if (penalty != RbfPenalty::kernel) return;
  const Basis& units = this->basis();
  const auto norm = std::make_shared<PaddedMatrix<double>>(units.units(), units.units());
  norm_ = norm;
  for_blocks(units.units(), units.work_per_row(), [&](Range rows, Workspace& scratch) {
    units.activations(units.centers().view().slice(rows), {0, units.units()},
                      norm->view().slice(rows), scratch);
  });
}

double NormalEquations::cross_validated(double squared_error, double freedom) const {
  const double slack = 1 - (freedom + extent_.spent) / extent_.observations;
  if (!(slack > 1e-6)) return unscored;
  return squared_error / (cells() * slack * slack);
}

std::optional<double> NormalEquations::solve_into(double alpha, View<double> u,
                                                  View<double> coef) const {
  const Index size = basis().size(), units = basis().units();
  const bool by_kernel = penalty_ == RbfPenalty::kernel;
  for_blocks(size, 30.0 * double(size), [&](Range rows, Workspace&) {
    for (Index i = rows.first; i < rows.end(); ++i) {
      auto upper = map(u).row(i).tail(size - i);
      upper = map(sums_.gram()).row(i).tail(size - i);
      upper[0] += floor_[i];
      if (i < units && by_kernel)
        upper.head(units - i) += alpha * map(*norm_).row(i).tail(units - i);
      if (i < units && !by_kernel) upper[0] += alpha;
    }
  });
  if (!cholesky(u)) return {};
  clear(coef);
  copy(sums_.cross(), coef);
  solve_upper_transposed(u, coef);
  const double penalised_error = sums_.target_squares() - map(coef).squaredNorm();
  solve_upper(u, coef);

  const Workspace::Frame frame(thread_scratch());
  const View<double> weights = coef.slice({0, units});
  const View<double> pulled =
      by_kernel ? thread_scratch().matrix<double>(units, coef.cols) : weights;
  if (by_kernel) run_blocked(Product<double>(norm_->view(), weights, pulled));
  const double penalty = alpha * map(weights).cwiseProduct(map(pulled)).sum();
  return std::max(penalised_error - penalty, 1e-14 * sums_.target_squares());
}

Solution NormalEquations::solve(double alpha, bool scored) const {
  const Index size = basis().size();
  const Workspace::Frame frame(thread_scratch());
  const View<double> u = thread_scratch().matrix<double>(size, size);
  PaddedMatrix<double> coef(size, sums_.outputs);
  const std::optional<double> squared_error = solve_into(alpha, u, coef.view());
  if (!squared_error) return {};
  Solution solution{std::move(coef), alpha, *squared_error / (2 * total_weight()), unscored};
  if (!scored) return solution;

  // Generalised cross-validation takes all rows to have the same leverage. Without the kernel
  // penalty that hides wild fits to isolated rows, so some rows are left out exactly too.
  const double exact = extent_.probes ? inflation(u, solution.coef.view(), *extent_.probes) : 0;
  solution.score = std::max(cross_validated(*squared_error, freedom(alpha, u)),
                            exact * *squared_error / cells());
  return solution;
}

// size - trace(inverse(A) R), where R is all that was added to the sums to make A.
double NormalEquations::freedom(double alpha, View<double> u) const {
  cholesky_inverse(u, u);
  const auto inverse = map(u);
  const auto of_units = inverse.topLeftCorner(basis().units(), basis().units());
  const double penalty =
      penalty_ == RbfPenalty::weights ? of_units.trace() : of_units.cwiseProduct(map(*norm_)).sum();
  return double(u.rows) - inverse.diagonal().dot(map(floor_)) - alpha * penalty;
}

NormalEquations::Leverage NormalEquations::leverage(View<const double> u, View<const double> coef,
                                                    const Points& points) const {
  const Index size = u.rows;
  const Workspace::Frame frame(thread_scratch());
  const View<double> whitening = thread_scratch().matrix<double>(size, size);
  invert_upper(u, whitening);
  Leverage found{PaddedMatrix<double>(points.y.view()), std::vector<double>(points.size())};
  for_blocks(points.size(), double(size * size), [&](Range rows, Workspace& scratch) {
    const View<double> design = scratch.matrix<double>(rows.count, size);
    const View<double> white = scratch.matrix<double>(rows.count, size);
    basis().expand(points.x.view().slice(rows), design, scratch);
    Product<double>(design, coef, found.residuals.view().slice(rows)).times(-1).accumulate().run();
    walk_blocks({0, size}, 128, [&](Range cols, Workspace&) {
      const View<const double> above_zeros = whitening.slice({0, cols.end()}).columns(cols);
      Product<double>(design, above_zeros, white.columns(cols)).run();
    });
    const auto weights = map(points.weight).segment(rows.first, rows.count).array();
    map(found.slack).segment(rows.first, rows.count) =
        (1 - weights * map(white).rowwise().squaredNorm().array()).max(1e-12);
  });
  return found;
}

double NormalEquations::inflation(View<const double> u, View<const double> coef,
                                  const Points& points) const {
  const auto [residuals, slack] = leverage(u, coef, points);
  const std::vector<double> no_leverage(slack.size(), 1.0);
  const double fitted = points.mean_square(points.held_out_errors(residuals.view(), no_leverage));
  const double held_out = points.mean_square(points.held_out_errors(residuals.view(), slack));
  return fitted > 0 ? held_out / fitted : 1;
}

HeldOut NormalEquations::held_out(double alpha, const Points& sample) const {
  PaddedMatrix<double> u(basis().size(), basis().size()), coef(basis().size(), sums_.outputs);
  solve_into(alpha, u.view(), coef.view());
  const auto [residuals, slack] = leverage(u.view(), coef.view(), sample);
  return {sample, sample.held_out_errors(residuals.view(), slack)};
}

SystemPointer NormalEquations::without(const Fold& fold, const Points& held_out) const {
  const Range rows = fold.held_out;
  const auto first = held_out.weight.begin() + rows.first;
  const Samples samples(rows.count, std::vector<double>(first, first + rows.count));
  const Problem held{
      {held_out.x.view().slice(rows), held_out.y.view().slice(rows), samples, {}, {}},
      Scaling(basis().features()),
      Scaling(sums_.outputs)};
  const auto rest = std::make_shared<NormalEquations>(*this);
  const NormalSums part = normal_sums(held, basis());
  map(rest->sums_.flat) -= map(part.flat);
  return rest;
}

SystemPointer NormalEquations::select(const Goal& goal) const {
  const Index units = basis().units(), size = basis().size();
  Orthogonalisation design(sums_, std::min(goal.most_units, units) + basis().tail().size());
  const auto usable = [&](Index j) { return design.square(j) > 100 * floor_[j]; };
  for (Index j = units; j < size; ++j)
    if (usable(j)) design.take(j);

  const double enough = goal.error.value_or(0) * design.squared_error();
  std::vector<Index> chosen;
  std::vector<double> gains(units);
  Index kept = 0;
  double best_score = unscored;
  while (length(chosen) < goal.most_units && (chosen.empty() || design.squared_error() > enough)) {
    for (Index j = 0; j < units; ++j) gains[j] = usable(j) ? design.gain(j) : -1;
    const Index best = std::max_element(gains.begin(), gains.end()) - gains.begin();
    if (gains[best] < 0) break;
    design.take(best);
    chosen.push_back(best);
    const double score =
        cross_validated(design.squared_error(),
                        double(design.rank()) + tuning::selection_freedom * double(chosen.size()));
    if (!goal.cross_validated || score < best_score) {
      kept = length(chosen);
      best_score = score;
    }
    if (length(chosen) > 2 * kept + tuning::selection_patience) break;
  }
  chosen.resize(std::max<Index>(kept, 1));

  std::vector<Index> columns = chosen;
  for (Index j = units; j < size; ++j) columns.push_back(j);
  NormalSums sums = sums_.subset(std::move(columns));
  Extent extent = extent_;
  const double spare = std::max(0.0, extent.observations - double(sums.side()));
  extent.spent =
      std::min(tuning::selection_freedom * double(chosen.size()), tuning::most_spent_share * spare);
  return std::make_shared<const NormalEquations>(basis().subset(chosen), std::move(sums), extent,
                                                 penalty_);
}

}  // namespace ncfast::rbf
