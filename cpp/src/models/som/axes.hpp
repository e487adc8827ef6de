// The two directions along which the rows of a matrix spread most.
#pragma once

#include <ncfast/array.hpp>

namespace ncfast {

/// (2, a.cols): the two leading right singular vectors of the padded `a`, each times its singular
/// value and with its largest entry positive. A direction that does not exist is zero.
/// Approximate where many singular values are nearly equal, and then the choice matters little.
Array<double> leading_axes(View<const double> a);

}  // namespace ncfast
