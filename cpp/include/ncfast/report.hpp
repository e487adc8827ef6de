// What a fit says about itself.
#pragma once

#include <memory>
#include <ncfast/view.hpp>
#include <optional>
#include <string>
#include <vector>

namespace ncfast {

class Record;

/// One number for each pass. Copies share their full pages, so that a stream of a million
/// `partial_fit` calls does not copy its whole history each time.
class Curve {
 public:
  Curve() = default;
  explicit Curve(const std::vector<double>& values);

  void push_back(double value);
  Index size() const;
  bool empty() const { return last_page_.empty(); }
  double back() const { return last_page_.back(); }
  /// A copy, oldest first.
  std::vector<double> values() const;

 private:
  std::vector<std::shared_ptr<const std::vector<double>>> full_pages_;
  std::vector<double> last_page_;
};

/// Where the convergence test stood when a limit ended a fit, so that a warm start can go on with
/// it.
struct Patience {
  std::optional<double> mark;  ///< The loss at the last progress.
  Index stale = 0;             ///< Passes since then.
  double signature = 0;        ///< Tells whether the next fit is to the same rows.
};

/// The history and outcome of a fit.
struct Report {
  Index n_iter = 0;             ///< Passes over the data, those before a warm start included.
  double loss = 0;              ///< The training loss of the model that was kept, in scaled units.
  Curve loss_curve;             ///< The training loss of each pass.
  Curve validation_loss_curve;  ///< Empty without validation data.
  bool converged = false;       ///< False when a limit or the callback ended the fit.
  /// "max_iter", "max_time", "callback", "tol", "early_stopping", or a reason of the model's own.
  std::string stop_reason;
  std::optional<Patience> patience = {};  ///< Only under `warm_start`, until the fit converges.

  /// Whether the user's callback or time limit ended the fit.
  bool halted() const { return stop_reason == "callback" || stop_reason == "max_time"; }

  Record record() const;
  static Report read(const Record& record);
};

}  // namespace ncfast
