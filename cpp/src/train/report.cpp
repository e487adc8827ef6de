#include <ncfast/record.hpp>
#include <ncfast/report.hpp>

namespace ncfast {
namespace {

constexpr std::size_t page_size = 2048;

}  // namespace

Curve::Curve(const std::vector<double>& values) {
  for (const double value : values) push_back(value);
}

void Curve::push_back(double value) {
  if (last_page_.size() == page_size) {
    full_pages_.push_back(std::make_shared<const std::vector<double>>(last_page_));
    last_page_.clear();
  }
  last_page_.push_back(value);
}

Index Curve::size() const { return Index(full_pages_.size() * page_size + last_page_.size()); }

std::vector<double> Curve::values() const {
  std::vector<double> all;
  for (const auto& page : full_pages_) all.insert(all.end(), page->begin(), page->end());
  all.insert(all.end(), last_page_.begin(), last_page_.end());
  return all;
}

Record Report::record() const {
  Record record;
  record.set_integer("n_iter", n_iter);
  record.set_number("loss", loss);
  record.set_vector("loss_curve", loss_curve.values());
  record.set_vector("validation_loss_curve", validation_loss_curve.values());
  record.set_flag("converged", converged);
  record.set_text("stop_reason", stop_reason);
  if (patience) {
    if (patience->mark) record.set_number("mark", *patience->mark);
    record.set_integer("stale_passes", patience->stale);
    record.set_number("signature", patience->signature);
  }
  return record;
}

Report Report::read(const Record& record) {
  constexpr std::int64_t most_passes = std::int64_t{1} << 60;
  Report report{Index(record.integer("n_iter", 0, most_passes)),
                record.number("loss"),
                Curve(record.vector<double>("loss_curve")),
                Curve(record.vector<double>("validation_loss_curve")),
                record.flag("converged"),
                record.text("stop_reason")};
  if (record.has("stale_passes"))
    report.patience = {record.has("mark") ? std::optional(record.number("mark")) : std::nullopt,
                       Index(record.integer("stale_passes", 0, most_passes)),
                       record.number("signature")};
  return report;
}

}  // namespace ncfast
