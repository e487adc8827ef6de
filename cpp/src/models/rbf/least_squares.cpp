#include "models/rbf/least_squares.hpp"

#include <climits>
#include <cmath>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/remote.hpp"
#include "linalg/linalg.hpp"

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
        for (Index i = 0; i < own.rows; ++i)
          Vector(own.row(i), own.cols) *= std::sqrt(samples.weight(rows[i]));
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
  return normal_sums(problem, basis);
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

}  // namespace

Buffer<double> normal_sums(const Problem& problem, const Basis& basis) {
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

NormalEquations::NormalEquations(Basis basis, Buffer<double> sums, Extent extent,
                                 RbfPenalty penalty)
    : System(std::move(basis), extent.total_weight),
      sums_(std::move(sums)),
      extent_(std::move(extent)),
      penalty_(penalty) {
  if (penalty != RbfPenalty::kernel) return;
  const Basis& units = this->basis();
  norm_ = PaddedMatrix<double>(units.units(), units.units());
  for_blocks(units.units(), units.work_per_row(), [&](Range rows, Workspace& scratch) {
    units.respond(units.centers().view().slice(rows), {0, units.units()}, norm_.view().slice(rows),
                  scratch);
  });
}

View<const double> NormalEquations::sums() const {
  return square(sums_.data(), basis().size() + extent_.outputs);
}

double NormalEquations::target_squares() const {
  double squares = 0;
  for (Index j = basis().size(); j < sums().rows; ++j) squares += sum(j, j);
  return squares;
}

// A ridge just above the rounding error of the sums: what lies below it is noise.
double NormalEquations::floor(Index j) const { return 1e-13 * sum(j, j) + 1e-24 * total_weight(); }

double NormalEquations::cross_validated(double squared_error, double freedom) const {
  const double slack = 1 - (freedom + extent_.spent) / extent_.observations;
  if (!(slack > 1e-6)) return unscored;
  return squared_error / (total_weight() * double(extent_.outputs) * slack * slack);
}

std::optional<double> NormalEquations::solve_into(double alpha, View<double> u,
                                                  View<double> coef) const {
  const Index size = basis().size();
  for_blocks(size, 30.0 * double(size), [&](Range rows, Workspace&) {
    for (Index i = rows.first; i < rows.end(); ++i) {
      std::copy(&sums()(i, i), &sums()(i, size), &u(i, i));
      u(i, i) += floor(i);
      if (i >= basis().units()) continue;
      if (penalty_ == RbfPenalty::weights) u(i, i) += alpha;
      for (Index j = i; j < norm_.cols(); ++j) u(i, j) += alpha * norm_(i, j);
    }
  });
  if (!cholesky(u)) return {};
  clear(coef);
  copy(sums().columns({size, coef.cols}), coef);
  solve_upper_transposed(u, coef);
  double squared_error = target_squares();
  for (Index i = 0; i < size; ++i) squared_error -= Vector(coef.row(i), coef.cols).squaredNorm();
  solve_upper(u, coef);

  // That is the minimum with the penalty, which comes off again.
  const Workspace::Frame frame(thread_scratch());
  const View<double> weights = coef.slice({0, basis().units()});
  View<double> pulled = weights;
  if (penalty_ == RbfPenalty::kernel) {
    pulled = thread_scratch().matrix<double>(weights.rows, weights.cols);
    run_blocked(Product<double>(norm_.view(), weights, pulled));
  }
  for (Index i = 0; i < weights.rows; ++i)
    squared_error -=
        alpha * Vector(weights.row(i), coef.cols).dot(Vector(pulled.row(i), coef.cols));
  return std::max(squared_error, 1e-14 * target_squares());
}

Solution NormalEquations::solve(double alpha, bool scored) const {
  const Index size = basis().size();
  const Workspace::Frame frame(thread_scratch());
  const View<double> u = thread_scratch().matrix<double>(size, size);
  PaddedMatrix<double> coef(size, extent_.outputs);
  const std::optional<double> squared_error = solve_into(alpha, u, coef.view());
  if (!squared_error) return {};
  Solution solution{std::move(coef), alpha, *squared_error / (2 * total_weight()), unscored};
  if (!scored) return solution;

  // Generalised cross-validation takes all rows to have the same leverage. Without the kernel
  // penalty that hides wild fits to isolated rows, so some rows are left out exactly too.
  const double exact = extent_.probes ? inflation(u, solution.coef.view(), *extent_.probes) : 0;
  const double mean_square = *squared_error / (total_weight() * double(extent_.outputs));
  solution.score =
      std::max(cross_validated(*squared_error, freedom(alpha, u)), exact * mean_square);
  return solution;
}

// size - trace(inverse(A) R), where R is all that was added to the sums to make A.
double NormalEquations::freedom(double alpha, View<double> u) const {
  const View<double> inverse = u;
  cholesky_inverse(u, inverse);
  double freedom = double(u.rows);
  for (Index i = 0; i < u.rows; ++i) {
    freedom -= floor(i) * inverse(i, i);
    if (i >= basis().units()) continue;
    const Index m = norm_.cols();
    freedom -= alpha * (m == 0 ? inverse(i, i)
                               : ConstVector(norm_.row(i), m).dot(Vector(inverse.row(i), m)));
  }
  return freedom;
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
    for (Index i = rows.first; i < rows.end(); ++i) {
      const double square = Vector(white.row(i - rows.first), size).squaredNorm();
      found.slack[i] = std::max(1 - points.weight[i] * square, 1e-12);
    }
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
  PaddedMatrix<double> u(basis().size(), basis().size()), coef(basis().size(), extent_.outputs);
  solve_into(alpha, u.view(), coef.view());
  const auto [residuals, slack] = leverage(u.view(), coef.view(), sample);
  return {sample, sample.held_out_errors(residuals.view(), slack)};
}

// Orthogonalising the design's columns is a Cholesky factorisation of the sums, in the order of
// selection. Row r of `u` holds every column's component along the r-th orthonormal vector.
SystemPointer NormalEquations::select(const Goal& goal) const {
  const Index units = basis().units(), size = basis().size(), side = sums().rows;
  const Index outputs = extent_.outputs;
  PaddedMatrix<double> u(std::min(goal.most_units, units) + basis().tail().size(), side);
  std::vector<double> left(size);        // The squared norm of each column's orthogonal part.
  Array<double> overlap(size, outputs);  // And its product with the targets.
  for (Index j = 0; j < size; ++j) left[j] = sum(j, j);
  copy(sums().columns({size, outputs}), overlap.view());
  double squared_error = target_squares();
  Index rank = 0;
  const auto usable = [&](Index j) { return left[j] > 100 * floor(j); };
  const auto take = [&](Index pivot) {
    check_interrupt();
    double* row = u.row(rank);
    for (Index j = 0; j < side; ++j) row[j] = sum(pivot, j);
    Product<double>(transposed(u.view().columns({pivot, 1})), u.view().slice({0, rank}),
                    u.view().slice({rank, 1}))
        .times(-1)
        .accumulate()
        .run();
    Vector(row, side) /= std::sqrt(left[pivot]);
    squared_error -= Vector(row + size, outputs).squaredNorm();
    for (Index j = 0; j < size; ++j) {
      left[j] -= row[j] * row[j];
      for (Index k = 0; k < outputs; ++k) overlap(j, k) -= row[j] * row[size + k];
    }
    left[pivot] = 0;
    ++rank;
  };

  for (Index j = units; j < size; ++j)
    if (usable(j)) take(j);
  const double enough = goal.error.value_or(0) * squared_error;
  std::vector<Index> chosen;
  Index kept = 0;
  double best_score = unscored;
  while (length(chosen) < goal.most_units && (chosen.empty() || squared_error > enough)) {
    Index best = -1;
    double best_gain = -1;
    for (Index j = 0; j < units; ++j) {
      const double gain = usable(j) ? Vector(&overlap(j, 0), outputs).squaredNorm() / left[j] : -1;
      if (gain > best_gain) best = j, best_gain = gain;
    }
    if (best < 0) break;
    take(best);
    chosen.push_back(best);
    // A unit that was picked for its fit uses about two more degrees of freedom than its weight.
    const double score = cross_validated(squared_error, double(rank + 2 * length(chosen)));
    if (!goal.cross_validated || score < best_score) kept = length(chosen), best_score = score;
    if (length(chosen) > 2 * kept + 20) break;
  }
  chosen.resize(std::max<Index>(kept, 1));

  std::vector<Index> columns = chosen;
  for (Index j = units; j < side; ++j) columns.push_back(j);
  Buffer<double> fewer(length(columns) * padded_stride<double>(length(columns)));
  for (Index i = 0; i < length(columns); ++i)
    for (Index j = i; j < length(columns); ++j)
      square(fewer.data(), length(columns))(i, j) = sum(columns[i], columns[j]);
  Extent extent = extent_;
  const double spare = std::max(0.0, extent.observations - double(columns.size()));
  extent.spent = std::min(2.0 * double(chosen.size()), 0.9 * spare);
  return std::make_shared<const NormalEquations>(basis().subset(chosen), std::move(fewer), extent,
                                                 penalty_);
}

}  // namespace ncfast::rbf
