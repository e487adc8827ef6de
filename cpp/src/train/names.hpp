// How the shared enums are spelt in Python and in files.
#pragma once

#include <iterator>
#include <ncfast/activation.hpp>
#include <utility>

#include "io/fields.hpp"

namespace ncfast {

inline constexpr Names solver_names{"sgd"sv, "adam"sv,  "rprop"sv, "steepest"sv, "cg"sv,
                                    "scg"sv, "lbfgs"sv, "lm"sv,    "ridge"sv};
inline constexpr Names gradient_solver_names{"sgd"sv, "adam"sv, "rprop"sv, "steepest"sv,
                                             "cg"sv,  "scg"sv,  "lbfgs"sv, "lm"sv};
inline constexpr Names loss_names{"squared_error"sv, "log_loss"sv, "huber"sv, "poisson"sv,
                                  "quantile"sv};

/// The names of the activations that have all the `Traits`.
template <unsigned Traits, class = std::make_index_sequence<std::size(activation_table)>>
struct ActivationsWith;
template <unsigned Traits, std::size_t... Row>
struct ActivationsWith<Traits, std::index_sequence<Row...>> {
  static constexpr std::string_view name(const ActivationInfo& row) {
    return (row.traits & Traits) == Traits ? row.name : "";
  }
  template <std::size_t Place>
  static constexpr std::string_view name_at = name(activation_table[Place]);
  static constexpr Names names{name_at<Row>...};
};

inline const Names& hidden_activation_names = ActivationsWith<ActivationInfo::hidden>::names;
inline const Names& output_activation_names = ActivationsWith<ActivationInfo::output>::names;

}  // namespace ncfast
