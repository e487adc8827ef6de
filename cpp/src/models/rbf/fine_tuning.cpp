// Supervised training of centres, widths and weights together.
#include <cmath>
#include <numeric>

#include "base/blocks.hpp"
#include "models/rbf/state.hpp"
#include "train/output_slopes.hpp"
#include "train/trainer.hpp"

namespace ncfast::rbf {
namespace {

// A network as a flat vector. Widths are the logarithms of factors on those it started with, which
// keeps them positive.
class Packing {
 public:
  explicit Packing(const RbfState& start)
      : start_(start.basis), mode_(start.choices.width_mode), outputs_(start.coef.cols()) {
    const Index units = start_.units(), d = start_.features();
    weights_ = layout_.add("weights", units, outputs_, true);
    layout_.add("tail", start_.tail().size(), outputs_, false);
    centers_ = layout_.add("centers", units, d, false);
    const Index widths = mode_ == RbfWidths::shared ? 1 : mode_ == RbfWidths::per_input ? d : units;
    log_widths_ = layout_.add("log_widths", 1, widths, false);
  }

  const Layout<double>& layout() const { return layout_; }
  double work_per_row() const {
    return 3 * (start_.work_per_row() + 2.0 * double(start_.size() * outputs_));
  }

  // The tail's coefficients follow the weights without a gap.
  template <class T>
  View<T> coef(T* values) const {
    return {values + weights_.offset, start_.size(), outputs_, weights_.stride};
  }

  void pack(const RbfState& state, double* values) const {
    copy(state.coef.view(), coef(values));
    copy(state.basis.centers().view(), centers_.in(values));
  }

  Basis basis(const double* values) const {
    Widths widths = start_.widths();
    std::vector<double>& moved = mode_ == RbfWidths::per_input ? widths.of_input : widths.of_center;
    for (Index i = 0; i < length(moved); ++i)
      moved[i] *= std::exp(std::clamp(log_widths_.in(values)(0, width_of(i, i)), -30.0, 30.0));
    return {start_.kernel(), Array<double>(centers_.in(values)), std::move(widths), start_.tail()};
  }

  void add_gradient(const Trace& trace, View<const double> deltas, double* gradient) const {
    Product<double>(transposed(trace.design()), deltas, coef(gradient)).accumulate().run();
    const UnitGradient units = trace.unit_gradient(deltas);
    for (Index j = 0; j < start_.units(); ++j)
      for (Index k = 0; k < start_.features(); ++k) {
        centers_.in(gradient)(j, k) += units.centers(j, k);
        log_widths_.in(gradient)(0, width_of(j, k)) += units.log_widths(j, k);
      }
  }

 private:
  Index width_of(Index unit, Index input) const {
    return mode_ == RbfWidths::shared ? 0 : mode_ == RbfWidths::per_input ? input : unit;
  }

  Basis start_;
  RbfWidths mode_;
  Index outputs_;
  Layout<double> layout_;
  Segment weights_, centers_, log_widths_;
};

class RbfObjective final : public Objective<double> {
 public:
  RbfObjective(const Packing& packing, const Problem& problem)
      : Objective(packing.layout(), problem.data.samples, packing.work_per_row()),
        packing_(packing),
        problem_(problem),
        criterion_{output_activation(problem.classifies(), problem.outputs()),
                   problem.classifies() ? Loss::log_loss : Loss::squared_error} {}

  double accumulate(const double* parameters, Selection batch, double* gradient,
                    std::uint64_t) const override {
    const Basis basis = packing_.basis(parameters);
    double loss = 0;
    walk_blocks({0, batch.count}, block_rows(work_per_sample()),
                [&](Range block, Workspace& scratch) {
                  const Selection rows = batch.slice(block);
                  const Trace trace(basis, packing_.coef(parameters),
                                    problem_.inputs_of(rows, scratch), scratch);
                  double* losses = scratch.take<double>(rows.count);
                  kernels<UnitKernels<double>>().loss_and_deltas(
                      criterion_, trace.outputs(), problem_.targets_of(rows, scratch, 0),
                      gather_weights<double>(samples(), rows, scratch), losses);
                  loss += std::accumulate(losses, losses + rows.count, 0.0);
                  if (gradient) packing_.add_gradient(trace, trace.outputs(), gradient);
                });
    return loss;
  }

  Index jacobian_rows() const override { return problem_.outputs(); }

  // A row of the Jacobian is the gradient of one sample, for the right deltas.
  void jacobian(const double* parameters, Selection batch, View<double> rows) const override {
    const Basis basis = packing_.basis(parameters);
    walk_blocks({0, batch.count}, 1, [&](Range one, Workspace& scratch) {
      const Selection row = batch.slice(one);
      const Trace trace(basis, packing_.coef(parameters), problem_.inputs_of(row, scratch),
                        scratch);
      const OutputSlopes<double> slopes(criterion_.output, trace.outputs(), scratch);
      const double weight = samples().weight(row[0]);
      double* gradient = scratch.take<double>(layout().size());
      for (Index k = 0; k < problem_.outputs(); ++k) {
        const Workspace::Frame frame(scratch);
        slopes.curvature_root(criterion_.loss, k, &weight, trace.outputs());
        std::fill_n(gradient, layout().size(), 0.0);
        packing_.add_gradient(trace, trace.outputs(), gradient);
        layout().pack(gradient, rows.row(k * batch.count + one.first));
      }
    });
  }

  bool is_least_squares() const override { return !problem_.classifies(); }

 private:
  const Packing& packing_;
  const Problem& problem_;
  Criterion criterion_;
};

}  // namespace

void fine_tune(const RbfOptions& options, const Problem& training, const Problem& validation,
               Start start, RbfState& state, Report& report) {
  const Packing packing(state);
  Parameters<double> parameters(packing.layout(), options.random_state);
  packing.pack(state, parameters.data());

  SolverDefaults defaults;
  defaults.solver = Solver::lbfgs;
  // The ridge carries over. It is meant for all the rows, but a solver applies it to each batch.
  GradientOptions solving = options;
  solving.alpha = options.alpha.value_or(state.choices.alpha) / state.logit_scale;
  const double rows = double(training.data.samples.size());
  if (uses_minibatches(options.solver.value_or(defaults.solver)))
    *solving.alpha *=
        std::min(1.0, double(options.batch_size.value_or(defaults.batch_size)) / rows);

  const RbfObjective objective(packing, training), held_out(packing, validation);
  minimise<double>({objective, validation.data.samples.size() > 0 ? &held_out : nullptr, {}},
                   solving, defaults, start, parameters, report);
  state.basis = packing.basis(parameters.data());
  copy(packing.coef(parameters.data()), state.coef.view());
  if (options.evidence) state.choices.alpha = parameters.choices.alpha * state.logit_scale;
}

}  // namespace ncfast::rbf
