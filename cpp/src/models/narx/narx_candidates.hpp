// The delay lines that a search tries, and the smoother as a NARX model.
#pragma once

#include "models/narx/narx_state.hpp"
#include "models/narx/plan.hpp"

namespace ncfast {

/// The user's seasons, or else those of the calendar or of the data that fit twice in the `part`.
template <class T>
std::vector<Index> choose_seasons(const NarxOptions& options, const std::vector<Index>& calendar,
                                  const Array<T>& tape, Range part, Index longest);

/// For each outside input that has one, the long delay that the errors of `state` on `part` show.
template <class T>
std::vector<Index> find_dead_times(const NarxState<T>& state, const Array<T>& tape, Range part,
                                   Index longest);

/// Linear structures of these `orders`, with and without the seasons of `named` and the
/// `dead_times`, and with whatever the options name. The simplest is always among them, and first.
std::vector<NarxStructure> list_structures(const NarxOptions& options, const NarxStructure& named,
                                           const SearchPlan& plan, const std::vector<Index>& orders,
                                           const std::vector<Index>& dead_times);

/// A smoother for each series, fitted to `part`; empty if one has too few known steps.
template <class T>
std::optional<NarxState<T>> smooth(const NarxOptions& options, NarxStructure shape,
                                   const Array<T>& tape, Range part);

}  // namespace ncfast
