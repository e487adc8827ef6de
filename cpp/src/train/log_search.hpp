// A search for one positive setting, such as a width or a ridge, by its cross-validated score.
#pragma once

#include <functional>

namespace ncfast {

/// Calls `score` downhill from `start`, in steps of the factor `step` and within [low, high], and
/// last at the vertex of a parabola in log x. Returns the best x.
double minimise_on_log_scale(const std::function<double(double)>& score, double start, double step,
                             double low, double high);

}  // namespace ncfast
