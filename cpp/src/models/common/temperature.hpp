// Temperature scaling (Guo, Pleiss, Sun and Weinberger): logits divided by one number.
#pragma once

#include <ncfast/dataset.hpp>

namespace ncfast {

/// Finds the temperature at which `probabilities`, a row for each of the samples of `held_out`,
/// have the least weighted log loss, and applies it to them. Few rows leave it near 1.
double fit_temperature(View<double> probabilities, const Dataset& held_out);

}  // namespace ncfast
