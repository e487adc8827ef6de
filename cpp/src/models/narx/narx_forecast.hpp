// Going on from a past: forecasts, their intervals, and streams.
#pragma once

#include "models/narx/narx_state.hpp"

namespace ncfast {

template <class T>
struct Forecast {
  Array<T> values;            ///< (steps, series), in raw units.
  std::vector<double> units;  ///< The raw size of a unit of `NarxState::spread`, for each series.
};

template <class T>
Forecast<T> forecast_from(const NarxState<T>& narx, const Scaling& channels, Index steps,
                          const Table& exog, const Recording& past);

/// (steps, 2 * series): the central `coverage` of normal errors with this `spread`.
template <class T>
Array<T> interval_about(const Forecast<T>& forecast, const Array<double>& spread, double coverage);

}  // namespace ncfast
