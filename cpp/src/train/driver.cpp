#include "train/driver.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "base/float_mode.hpp"
#include "base/parallel.hpp"

namespace ncfast {
namespace {

// Counts passes without progress. Small gains add up, as the mark moves only with progress.
bool exhausts(Patience& patience, bool progress, double loss, Index most_stale) {
  if (progress) {
    patience = {loss};
    return false;
  }
  if (++patience.stale < most_stale) return false;
  patience.stale = 0;
  return true;
}

}  // namespace

Driver::Driver(const IterativeOptions& options, Limits automatic, bool one_pass)
    : options_(options),
      limits_{one_pass ? 1 : options.max_iter.value_or(automatic.max_iter),
              options.tol.value_or(automatic.tol),
              options.n_iter_no_change.value_or(automatic.n_iter_no_change),
              one_pass ? 1 : options.n_init.value_or(automatic.n_init)},
      one_pass_(one_pass) {}

// Another processor rounds differently.
bool Driver::resumes(const Loop& loop, const Report& report) const {
  if (one_pass_ || !report.patience) return false;
  const double expected = report.patience->signature;
  return !loop.signature || std::abs(loop.signature() - expected) <= 1e-6 * std::abs(expected);
}

void Driver::run(const Loop& loop, Report& report) {
  Patience patience = resumes(loop, report) ? *report.patience : Patience();
  double best_validation = std::numeric_limits<double>::infinity();
  Pass pass;
  for (Index done = 0; !pass.stop_reason;) {
    check_interrupt();
    pass = loop.pass(done++);
    require(std::isfinite(pass.loss), "the fit diverged: its loss is ", pass.loss, " in pass ",
            done);
    ++report.n_iter;
    report.loss_curve.push_back(pass.loss);
    Progress progress{restart_, done, limits_.max_iter, pass.loss, {}};

    if (loop.validation_loss) {
      const double held_out = loop.validation_loss();
      require(std::isfinite(held_out), "the validation loss is ", held_out, " in pass ", done);
      progress.validation_loss = held_out;
      report.validation_loss_curve.push_back(held_out);
      if (held_out < best_validation) {
        best_validation = held_out;
        report.loss = pass.loss;
        loop.keep();
      }
    } else {
      report.loss = pass.loss;
    }

    const double loss = progress.validation_loss.value_or(pass.loss);
    const double mark = patience.mark.value_or(loss);
    const double needed = limits_.tol * std::max(std::abs(mark), loop.loss_floor);
    const bool new_rows = done == 1 && !loop.signature && loss > mark + needed;
    const bool fell = !patience.mark || new_rows || loss < mark - needed;
    const bool watched = loop.validation_loss || limits_.tol > 0;
    if (!pass.stop_reason && watched &&
        exhausts(patience, pass.moved.value_or(fell), loss, limits_.n_iter_no_change) &&
        !(loop.on_plateau && loop.on_plateau()))
      pass = {pass.loss, loop.validation_loss ? "early_stopping" : "tol", true};
    const char* outside = outside_stop(progress);
    if (!pass.stop_reason) pass = {pass.loss, outside, false};
  }
  if (loop.validation_loss) loop.restore();
  report.converged = pass.converged;
  report.stop_reason = pass.stop_reason;
  report.patience.reset();
  if (!options_.warm_start || one_pass_ || pass.converged) return;
  if (loop.signature) patience.signature = loop.signature();
  if (std::isfinite(patience.signature)) report.patience = patience;
}

const char* Driver::outside_stop(const Progress& progress) {
  const char* reason = nullptr;
  if (options_.callback) {
    const FlushDenormals users_mode(false);
    if (options_.callback(progress)) reason = "callback";
  }
  if (options_.max_time && !reason) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    if (elapsed.count() > *options_.max_time) reason = "max_time";
  }
  if (reason) {
    halted_ = true;
    return reason;
  }
  return progress.iteration >= limits_.max_iter ? "max_iter" : nullptr;
}

double Driver::merit(const Report& report) {
  if (report.validation_loss_curve.empty()) return report.loss;
  const std::vector<double> losses = report.validation_loss_curve.values();
  return *std::min_element(losses.begin(), losses.end());
}

}  // namespace ncfast
