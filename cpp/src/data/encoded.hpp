// Tables seen through an encoder.
#pragma once

#include <memory>
#include <ncfast/dataset.hpp>
#include <ncfast/encoder.hpp>
#include <utility>

namespace ncfast {

/// A view whose columns are the encoded ones. It refers to `encoder`.
inline Table encoded_view(Table raw, const Encoder& encoder) {
  raw.encoder = &encoder;
  raw.cols = encoder.n_inputs();
  return raw;
}

/// The table behind such a view; any other table as it is.
inline Table raw_view(Table table) {
  if (table.encoder) table.cols = std::exchange(table.encoder, nullptr)->n_features();
  return table;
}

/// `data` with such a view as its inputs, which keeps the encoder alive. Remote parts encode their
/// own rows.
Dataset encoded_view(Dataset data, std::shared_ptr<const Encoder> encoder);

/// A fit reads each row many times, so the view of a small table is encoded once, into a copy.
Dataset encoded_once(Dataset data);

/// Writes the derivatives by the raw columns of one row of `x`, given `by_input`, those by the
/// columns of `x` itself. Categories and missing cells get 0.
template <class ByInput, class T>
void chain_to_features(const Table& x, Index row, ByInput by_input, T* out) {
  const Table raw = raw_view(x);
  for (Index j = 0; j < raw.cols; ++j)
    out[j] =
        T(!x.encoder ? by_input(j) : x.encoder->columns()[j].chain(raw.at(row, j), [&](Index k) {
          return by_input(x.encoder->start(j) + k);
        }));
}

}  // namespace ncfast
