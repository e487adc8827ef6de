#include "models/rbf/sample.hpp"

#include <algorithm>

#include "data/class_sample.hpp"
#include "data/classes.hpp"
#include "models/rbf/calibration.hpp"
#include "models/rbf/plan.hpp"
#include "search/cluster_means.hpp"

namespace ncfast::rbf {
Sample Sample::draw(const Problem& problem, Index most, bool for_scores, Random random) {
  Sample sample{problem, {}, nullptr, nullptr, {}};
  if (most == 0) return sample;
  const Dataset& data = problem.data;
  const Random for_folds = random.fork();
  if (data.samples.size() > most || data.samples.remote())
    sample.problem.data = sample_with_rare_classes(data, most, random);
  sample.points = Points::collect(sample.problem);
  if (problem.classifies())
    sample.class_weights =
        ncfast::class_weights(data.samples.remote() ? sample.problem.data : data);
  if (!for_scores) return sample;
  sample.probes = std::make_shared<const Points>(sample.thinned(tuning::probe_points, random));
  sample.folds = fold_near_copies(sample.points, data.classes, for_folds);
  return sample;
}

Points Sample::thinned(Index most, Random& random) const {
  if (points.size() <= most) return points;
  if (!problem.classifies()) return points.subset(draw_places(points.size(), most, random));
  const std::vector<int> codes = points.codes();
  const auto code = [&](Index i) { return codes[i]; };
  return points.subset(draw_by_class(points.size(), length(class_weights), code, most, random));
}

Index Sample::telling_points() const {
  if (!problem.classifies()) return points.size();
  std::vector<Index> sizes(class_weights.size());
  for (const int code : points.codes()) ++sizes[code];
  return std::min(points.size(),
                  2 * (points.size() - *std::max_element(sizes.begin(), sizes.end())));
}

SystemPointer Sample::scored(SystemPointer system,
                             std::shared_ptr<const PointFolds> own_folds) const {
  system = scored_by(std::move(own_folds), std::move(system));
  if (!problem.classifies()) return system;
  const std::vector<double> boosts = rare_class_boosts(class_weights);
  const bool has_rare_class = *std::max_element(boosts.begin(), boosts.end()) > 1;
  return has_rare_class ? scored_by_log_loss(std::move(system), probes, class_weights) : system;
}

}  // namespace ncfast::rbf
