#include "data/encoded.hpp"

#include "base/blocks.hpp"
#include "data/by_rows.hpp"
#include "data/remote.hpp"
#include "data/rows.hpp"

namespace ncfast {
namespace {

// Runs another pass on the encoded view of a part.
const RemotePass encoded_pass("encoded", [](const Part& part, const Record& arguments) {
  const Encoder encoder = Encoder::read(arguments.child("encoder"));
  Part encoded = part;
  encoded.data.x = encoded_view(part.data.x, encoder);
  const std::vector<std::uint8_t> request = arguments.vector<std::uint8_t>("request");
  return run_request({reinterpret_cast<const char*>(request.data()), request.size()}, encoded);
});

class EncodedRemoteRows final : public RemoteRows {
 public:
  EncodedRemoteRows(Samples raw, const Encoder& encoder) : raw_(std::move(raw)) {
    arguments_.set_child("encoder", encoder.record());
  }

  Buffer<double> ask(const std::string& request, Combine combine) const override {
    Record arguments = arguments_;
    arguments.set_vector("request", std::vector<std::uint8_t>(request.begin(), request.end()));
    return encoded_pass.ask(raw_, std::move(arguments), combine);
  }

 private:
  Samples raw_;
  Record arguments_;
};

template <class T>
Table copy_of(const Table& view, const Samples& samples) {
  Array<T> cells(view.rows, view.cols);
  const Scaling unscaled(view.cols);
  for_blocks(samples.size(), 100.0 * double(view.cols), [&](Range block, Workspace& scratch) {
    const Selection rows = samples.rows().slice(block);
    const View<T> values = gather<T>(view, rows, unscaled, scratch, Missing::allow);
    for (Index i = 0; i < rows.count; ++i)
      std::copy_n(values.row(i), view.cols, &cells(rows[i], 0));
  });
  return Table::owning(std::move(cells));
}

}  // namespace

Dataset encoded_view(Dataset data, std::shared_ptr<const Encoder> encoder) {
  const Samples& samples = data.samples;
  if (samples.remote())
    data.samples = Samples(std::make_shared<const EncodedRemoteRows>(samples, *encoder),
                           samples.size(), samples.total_weight(), samples.weighted());
  data.x = encoded_view(data.x, *encoder);
  using Owners = std::pair<std::shared_ptr<const void>, std::shared_ptr<const Encoder>>;
  data.x.owner = std::make_shared<const Owners>(data.x.owner, std::move(encoder));
  return data;
}

Dataset encoded_once(Dataset data) {
  const Table& x = data.x;
  const bool small = x.rows * x.cols <= most_copied_bytes / Index{sizeof(double)};
  if (x.encoder && small && !x.sparse() && !data.samples.remote())
    data.x = copy_of<double>(x, data.samples);
  return data;
}

}  // namespace ncfast
