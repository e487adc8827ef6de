#include <cmath>
#include <ncfast/record.hpp>
#include <ncfast/scaling.hpp>

#include "base/errors.hpp"

namespace ncfast {

Scaling::Scaling(Index cols) : mean_(cols, 0.0), scale_(cols, 1.0), inverse_scale_(cols, 1.0) {}

Scaling::Scaling(std::vector<double> mean, std::vector<double> scale)
    : mean_(std::move(mean)), scale_(std::move(scale)) {
  require(mean_.size() == scale_.size(), "a scaling needs one scale for each mean");
  inverse_scale_.reserve(scale_.size());
  for (const double size : scale_) {
    require(std::isnormal(size) && size > 0, "a scale must be positive and finite; got ", size);
    inverse_scale_.push_back(1 / size);
  }
  for (Index j = 0; j < size(); ++j)
    if (mean_[j] != 0) centred_.push_back(j);
}

void Scaling::write(Record& record, std::string_view name) const {
  record.set_vector(join(name, "_mean"), mean_);
  record.set_vector(join(name, "_scale"), scale_);
}

Scaling Scaling::read(const Record& record, std::string_view name, Index cols) {
  return Scaling(record.vector<double>(join(name, "_mean"), cols),
                 record.vector<double>(join(name, "_scale"), cols));
}

}  // namespace ncfast
