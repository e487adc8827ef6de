// Two-stage training for time: random hidden layers that stay fixed, and a least-squares read-out.
#pragma once

#include "models/sequence/data.hpp"
#include "models/sequence/plan.hpp"
#include "models/sequence/state.hpp"

namespace ncfast {

/// Delay lines get random filters with thresholds from the `spans` (Dempster, Schmidt and Webb's
/// MiniRocket), and recurrent layers become reservoirs of leaky units (Jaeger's echo-state
/// network).
template <class T>
void draw_fixed_layers(const SequenceData& data, const std::vector<Span>& spans,
                       const Scaling& input, const Reservoir& reservoir, SequenceState<T>& state);

/// Solves for the read-out on these `spans`, as one pass in `report`. Returns the share of the
/// targets' variance that stays unexplained when each row is left out in turn.
template <class T>
double solve_read_out(const SequenceData& data, std::vector<Span> spans, const Scaling& input,
                      const SequenceOptions& options, SequenceState<T>& state, Report& report);

}  // namespace ncfast
