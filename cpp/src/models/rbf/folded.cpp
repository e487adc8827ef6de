#include "models/rbf/folded.hpp"

#include <cmath>

#include "base/blocks.hpp"
#include "data/folds.hpp"
#include "linalg/eigen.hpp"
#include "models/rbf/plan.hpp"

namespace ncfast::rbf {
namespace {

class FoldedSystem final : public System {
 public:
  FoldedSystem(std::shared_ptr<const PointFolds> folds, SystemPointer whole)
      : System(whole->basis(), whole->total_weight()),
        folds_(std::move(folds)),
        whole_(std::move(whole)) {
    for (const Fold& fold : folds_->folds) parts_.push_back(without(fold, folds_->held_out));
  }

  Solution solve(double alpha, bool scored) const override {
    Solution solution = whole_->solve(alpha, false);
    if (!scored || !solution.solved()) return solution;
    if (const std::optional<Array<double>> errors = held_out_errors(alpha))
      solution.score = std::fmin(folds_->held_out.mean_square(*errors), unscored);
    return solution;
  }

  HeldOut held_out(double alpha, const Points& sample) const override {
    const std::optional<Array<double>> errors = held_out_errors(alpha);
    return errors ? HeldOut{folds_->held_out, *errors} : whole_->held_out(alpha, sample);
  }

  SystemPointer without(const Fold& fold, const Points& held_out) const override {
    return whole_->without(fold, held_out);
  }

 private:
  // Empty if the system of a fold is singular.
  std::optional<Array<double>> held_out_errors(double alpha) const {
    const Points& points = folds_->held_out;
    Array<double> residuals = points.y;
    for (Index k = 0; k < length(parts_); ++k) {
      const Solution solution = parts_[k]->solve(alpha, false);
      if (!solution.solved()) return {};
      const Basis& units = parts_[k]->basis();
      const Range held = folds_->folds[k].held_out;
      for_blocks(held.count, units.work_per_row(), [&](Range block, Workspace& scratch) {
        const Range rows{held.first + block.first, block.count};
        map(residuals.view().slice(rows)) -=
            map(units.predict(points.x.view().slice(rows), solution.coef.view(), scratch));
      });
    }
    return points.held_out_errors(residuals.view(), std::vector<double>(points.size(), 1.0));
  }

  std::shared_ptr<const PointFolds> folds_;
  SystemPointer whole_;
  std::vector<SystemPointer> parts_;
};

}  // namespace

std::shared_ptr<const PointFolds> fold_near_copies(const Points& points, const Labels& classes,
                                                   Random random) {
  const Table targets = classes.size() > 0 ? Table::owning(points.codes()) : Table(points.y);
  const Folds folds({points.x, targets, Samples(points.size()), classes, {}},
                    Scaling(points.x.cols()), random.bits());
  if (double(folds.groups()) >= (1 - tuning::near_copy_share) * double(points.size()) ||
      folds.groups() < tuning::least_folded_groups)
    return nullptr;
  PointFolds found;
  std::vector<Index> held;
  for (int k = 0; k < Folds::count && length(held) < tuning::folded_points; ++k) {
    const Split split = folds.split(k);
    const RowIds training = list_rows(split.training), rows = list_rows(split.validation);
    if (rows.empty() || training.empty()) continue;
    found.folds.push_back({{training.begin(), training.end()}, {length(held), length(rows)}});
    held.insert(held.end(), rows.begin(), rows.end());
  }
  if (held.empty()) return nullptr;
  found.held_out = points.subset(held);
  return std::make_shared<const PointFolds>(std::move(found));
}

SystemPointer scored_by(std::shared_ptr<const PointFolds> folds, SystemPointer system) {
  return folds ? std::make_shared<const FoldedSystem>(std::move(folds), std::move(system)) : system;
}

}  // namespace ncfast::rbf
