#include "models/rbf/interpolation.hpp"

#include <cmath>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "linalg/eigen.hpp"
#include "linalg/linalg.hpp"

namespace ncfast::rbf {
namespace {

// The multiquadric is conditionally negative definite.
double sign_of(RbfKernel kernel) { return kernel == RbfKernel::multiquadric ? -1 : 1; }

// With M the weighted and signed kernel matrix and N = I - QQ', this factors
// A = NMN + shift QQ' + alpha I. Then C = inverse(A) - QQ' / (shift + alpha) maps targets to
// weights.
class Factored {
 public:
  Factored(const Sites& sites, const Basis& basis, double alpha, Workspace& scratch)
      : sites_(sites),
        basis_(basis),
        scratch_(scratch),
        n_(sites.points.size()),
        rank_(sites.q.cols()),
        alpha_(
            std::max(alpha, 1e-100)),  // Residuals and slack are then tiny, but keep their ratio.
        a_(scratch.matrix<double>(n_, n_)),
        mq_(scratch.matrix<double>(n_, rank_)),
        v_(scratch.matrix<double>(n_, sites.points.y.cols())),
        qy_(scratch.matrix<double>(rank_, v_.cols)) {
    fill_kernel_matrix();
    project();
    add_to_diagonal(a_, alpha);
    solved_ = cholesky(
        a_, 1e-12 * *std::min_element(sites.points.weight.begin(), sites.points.weight.end()));
    if (!solved_) return;
    clear(v_);
    map(v_) = map(sites.root).asDiagonal() * map(sites.points.y);
    Product<double>(transposed(q()), v_, qy_).run();
    Product<double>(q(), qy_, v_).times(-1).accumulate().run();
    cholesky_solve(a_, v_);
    // Rounding leaves a trace of the polynomials in v, which the units could magnify.
    const View<double> trace = scratch.matrix<double>(rank_, v_.cols);
    Product<double>(transposed(q()), v_, trace).run();
    Product<double>(q(), trace, v_).times(-1).accumulate().run();
  }

  bool solved() const { return solved_; }

  PaddedMatrix<double> coef() const {
    PaddedMatrix<double> coef(basis_.size(), v_.cols);
    map(coef).topRows(n_) = sign_of(basis_.kernel()) * (map(sites_.root).asDiagonal() * map(v_));
    const View<double> rest = scratch_.matrix<double>(rank_, v_.cols);
    Product<double>(transposed(mq_), v_, rest).times(-1).plus(qy_).run();
    Product<double>(sites_.tail_from_q.view(), rest, coef.view().slice({n_, basis_.tail().size()}))
        .run();
    return coef;
  }

  double squared_error() const {
    return sites_.points.scatter() + (alpha_ * map(v_)).squaredNorm();
  }

  // The residuals are alpha v, and one minus the leverages are alpha diag(C).
  Array<double> held_out_errors() const {
    const View<double> inverse = scratch_.matrix<double>(n_, n_);
    invert_upper(a_, inverse);
    Array<double> residuals(n_, v_.cols);
    std::vector<double> slack(n_);
    for (Index i = 0; i < n_; ++i) {
      const double whole = map(inverse).row(i).tail(n_ - i).squaredNorm();
      const double tail = map(q()).row(i).squaredNorm();
      slack[i] = alpha_ * std::max(whole - tail / (shift_ + alpha_), 1e-12 * whole);
      map(residuals).row(i) = alpha_ * map(v_).row(i) / sites_.root[i];
    }
    return sites_.points.held_out_errors(residuals.view(), slack);
  }

  // With the process's own scale at its best value, the derivative by M is G = C - precision v v',
  // up to a positive factor. Spoils the factor.
  std::vector<double> evidence_gradient() const {
    const Points& points = sites_.points;
    const double repeats = double(length(points.observations) - n_);
    const double within = points.scatter() / alpha_;
    const double misfit =
        within + map(v_).cwiseProduct(map(sites_.root).asDiagonal() * map(points.y)).sum();
    if (!(misfit > 0)) return {};
    const double precision = (double(n_ - rank_) + repeats) / misfit;
    const View<double> g = a_;
    cholesky_inverse(a_, g);
    run_blocked(
        Product<double>(q(), q(), g).transpose_b().times(-1 / (shift_ + alpha_)).accumulate());
    run_blocked(Product<double>(v_, v_, g).transpose_b().times(-precision).accumulate());

    const Index d = basis_.features();
    const Buffer<double> sums = sum_blocks(
        n_, d, 2 * basis_.work_per_row(), [&](Range rows, double* by_width, Workspace& scratch) {
          const View<const double> x = points.x.view().slice(rows);
          const View<double> slopes = scratch.matrix<double>(rows.count, n_);
          basis_.activations(x, {0, n_}, scratch.matrix<double>(rows.count, n_), scratch, slopes);
          weigh(rows, slopes);
          map(slopes).array() *= map(g.slice(rows)).array();
          const View<double> each = basis_.unit_gradient(x, slopes, scratch).log_widths;
          map(by_width, d) += map(each).colwise().sum().transpose();
        });
    std::vector<double> gradient(sums.begin(), sums.end());
    gradient.push_back(repeats - precision * within + alpha_ * map(g).trace());
    return gradient;
  }

 private:
  View<const double> q() const { return sites_.q.view(); }

  // From rows of the kernel matrix to rows of M.
  void weigh(Range rows, View<double> block) const {
    const auto root = map(sites_.root).array();
    for (Index i = 0; i < rows.count; ++i)
      map(block.row(i), n_).array() *= sign_of(basis_.kernel()) * root[rows.first + i] * root;
  }

  void fill_kernel_matrix() {
    for_blocks(n_, basis_.work_per_row(), [&](Range block, Workspace&) {
      walk_blocks(block, 16, [&](Range rows, Workspace& scratch) {
        const View<double> m = scratch.matrix<double>(rows.count, n_);
        basis_.activations(sites_.points.x.view().slice(rows), {0, n_}, m, scratch);
        weigh(rows, m);
        Product<double>(m, q(), mq_.slice(rows)).run();
        for (Index i = 0; i < rows.count; ++i)
          std::copy(&m(i, rows.first), m.row(i) + n_, &a_(rows.first + i, rows.first));
      });
    });
  }

  // NMN + shift QQ' = M - QZ' - ZQ', for Z = MQ - Q (Q'MQ + shift I) / 2.
  void project() {
    shift_ = sites_.points.total_weight / double(n_);
    if (rank_ == 0) return;
    const Workspace::Frame frame(scratch_);
    const View<double> inner = scratch_.matrix<double>(rank_, rank_);
    run_blocked(Product<double>(transposed(q()), mq_, inner));
    for (Index r = 0; r < rank_; ++r) shift_ = std::max(shift_, std::abs(inner(r, r)) / double(n_));
    add_to_diagonal(inner, shift_);
    const View<double> z = scratch_.matrix<double>(n_, rank_);
    run_blocked(Product<double>(q(), inner, z).times(-0.5).plus(mq_));
    const View<double> qz = scratch_.matrix<double>(2 * rank_, n_);
    const View<double> zq = scratch_.matrix<double>(2 * rank_, n_);
    for (Index i = 0; i < n_; ++i)
      for (Index r = 0; r < rank_; ++r) {
        qz(r, i) = zq(rank_ + r, i) = q()(i, r);
        zq(r, i) = qz(rank_ + r, i) = z(i, r);
      }
    run_blocked(Product<double>(transposed(qz), zq, a_).upper_only().times(-1).accumulate());
  }

  const Sites& sites_;
  const Basis& basis_;
  Workspace& scratch_;
  Workspace::Frame frame_{scratch_};
  Index n_, rank_;
  double alpha_, shift_ = 0;
  View<double> a_, mq_;
  View<double> v_;   // C times the weighted targets.
  View<double> qy_;  // Q' times them.
  bool solved_ = false;
};

class Interpolation final : public System {
 public:
  Interpolation(std::shared_ptr<const Sites> sites, Basis basis)
      : System(std::move(basis), sites->points.total_weight), sites_(std::move(sites)) {}

  Solution solve(double alpha, bool scored) const override {
    const Factored factored(*sites_, basis(), alpha, thread_scratch());
    if (!factored.solved()) return {};
    const Points& points = sites_->points;
    // If the tail alone meets every observation, none can be left out.
    const bool judged = scored && length(points.observations) > sites_->q.cols();
    return {
        factored.coef(), alpha, factored.squared_error() / (2 * total_weight()),
        judged ? std::fmin(points.mean_square(factored.held_out_errors()), unscored) : unscored};
  }

  HeldOut held_out(double alpha, const Points&) const override {
    return {sites_->points, Factored(*sites_, basis(), alpha, thread_scratch()).held_out_errors()};
  }

  SystemPointer without(const Fold& fold, const Points&) const override {
    const Points points = sites_->points.subset(fold.training);
    return interpolation(std::make_shared<const Sites>(points, basis().tail(), 1),
                         basis().subset(fold.training));
  }

 private:
  std::shared_ptr<const Sites> sites_;
};

}  // namespace

// Gram-Schmidt, twice over. Each row carries its own coefficients behind its values. Monomials that
// depend on earlier ones, as on a constant column or on points along a line, are dropped.
Sites::Sites(Points all, const Tail& tail, int matrices) : points(std::move(all)) {
  const Index n = points.size(), terms = tail.size();
  require_memory(8.0 * double(n + terms) * (matrices * double(n) + 8.0 * double(terms)),
                 join("interpolating ", n, " rows with ", terms, " monomials"),
                 "use centers='kmeans' with a smaller n_centers, or a lower degree");
  for (const double weight : points.weight) root.push_back(std::sqrt(weight));
  Array<double> design(n, terms);
  tail.evaluate(points.x.view(), design.view());
  PaddedMatrix<double> rows(std::min(n, terms), n + terms);
  Index rank = 0;
  for (Index t = 0; t < terms && rank < n; ++t) {
    check_interrupt();
    auto row = map(rows.row(rank), n + terms);
    row.setZero();
    row.head(n) = map(root).cwiseProduct(map(design).col(t));
    row[n + t] = 1;
    const double negligible = 1e-18 * row.head(n).squaredNorm() + 1e-28 * points.total_weight;
    for (Index r = 0; r < 2 * rank; ++r) {
      const auto earlier = map(rows.row(r % rank), n + terms);
      row -= earlier.head(n).dot(row.head(n)) * earlier;
    }
    if (row.head(n).squaredNorm() <= negligible) continue;
    row /= row.head(n).norm();
    ++rank;
  }
  q = PaddedMatrix<double>(n, rank);
  tail_from_q = PaddedMatrix<double>(terms, rank);
  map(q) = map(rows).topLeftCorner(rank, n).transpose();
  map(tail_from_q) = map(rows).topRightCorner(rank, terms).transpose();
}

SystemPointer interpolation(std::shared_ptr<const Sites> sites, Basis basis) {
  return std::make_shared<const Interpolation>(std::move(sites), std::move(basis));
}

std::vector<double> evidence_gradient(const Sites& sites, const Basis& basis, double alpha) {
  const Factored factored(sites, basis, alpha, thread_scratch());
  return factored.solved() ? factored.evidence_gradient() : std::vector<double>();
}

}  // namespace ncfast::rbf
