#include "io/safetensors.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "base/dtypes.hpp"
#include "base/errors.hpp"
#include "io/files.hpp"

namespace ncfast {
namespace {

using Json = nlohmann::json;

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "model files are little-endian");

constexpr int format_version = 2;
constexpr int deepest_record = 20;  // Bounds our own recursion; parsing has none.
constexpr std::size_t word = sizeof(std::uint64_t);
constexpr std::string_view dtype_codes[] = {"I8",  "I16", "I32", "I64", "U8", "U16",
                                            "U32", "U64", "F16", "F32", "F64"};

std::uint64_t read_word(std::string_view bytes) {
  std::uint64_t value = 0;
  std::memcpy(&value, bytes.data(), std::min(word, bytes.size()));
  return value;
}

// Writes the header as text, since a tree would double the time to encode a small model. nlohmann
// escapes texts and prints real numbers.
class Writer {
 public:
  std::string file(const Record& model, std::int64_t version = format_version) {
    put(R"({"format_version":)", std::to_string(version), R"(,"model":)");
    record(model, "", 0);
    std::string contents = std::exchange(text_, std::string(word, '\0')) + "}";
    put(R"({"__metadata__":{"ncfast":)", Json(std::move(contents)).dump(), "}");

    // Wider types go first, which keeps every tensor aligned.
    std::vector<const Tensor*> placed;
    for (const Index width : {8, 4, 2, 1})
      for (const auto& [name, tensor] : tensors_)
        if (element_bytes(tensor->dtype) == width) entry(name, *placed.emplace_back(tensor));
    entry("checksum", {Dtype::uint8, {word}, std::string(word, '\0')});
    put("}");
    text_.append(-text_.size() % word, ' ');

    const std::uint64_t header_size = text_.size() - word;
    std::memcpy(text_.data(), &header_size, word);
    text_.reserve(text_.size() + data_size_);
    for (const Tensor* tensor : placed) text_ += tensor->bytes;
    const std::uint64_t checksum = file_checksum(text_);
    return std::move(text_.append(reinterpret_cast<const char*>(&checksum), word));
  }

 private:
  template <class... Parts>
  void put(const Parts&... parts) {
    ((text_ += parts), ...);
  }

  template <class Items, class Write>
  void list(char open, const Items& items, char close, Write write) {
    put(open);
    for (const auto& item : items) {
      if (&item != &*items.begin()) put(',');
      write(item);
    }
    put(close);
  }

  void quote(const std::string& text) {
    const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    std::all_of(text.begin(), text.end(), plain) ? put('"', text, '"') : put(Json(text).dump());
  }

  void record(const Record& values, const std::string& prefix, int depth) {
    require(depth <= deepest_record, "the model is nested too deeply to be saved");
    list('{', values.entries(), '}', [&](const auto& named) {
      quote(named.first);
      put(':');
      std::visit([&](const auto& held) { value(held, prefix, named.first, depth); }, named.second);
    });
  }

  template <class Type>
  void value(const Type& held, const std::string& prefix, const std::string& key, int depth) {
    if constexpr (std::is_same_v<Type, std::monostate>) {
      put("null");
    } else if constexpr (std::is_same_v<Type, bool>) {
      put(held ? "true" : "false");
    } else if constexpr (std::is_same_v<Type, std::int64_t>) {
      put(std::to_string(held));
    } else if constexpr (std::is_same_v<Type, double>) {
      put(Json(held).dump());
    } else if constexpr (std::is_same_v<Type, std::string>) {
      quote(held);
    } else if constexpr (std::is_same_v<Type, std::vector<std::string>>) {
      list('[', held, ']', [&](const std::string& one) { quote(one); });
    } else if constexpr (std::is_same_v<Type, Tensor>) {
      const auto [named, is_new] = tensors_.emplace(prefix + key, &held);
      require(is_new, "two arrays of the model are named '", named->first, "'");
      put(R"({"tensor":)");
      quote(named->first);
      put('}');
    } else {
      put(R"({"records":)");
      list('[', held, ']', [&](const Record& child) {
        const std::string place = held.size() == 1 ? "" : std::to_string(&child - &held[0]) + ".";
        record(child, prefix + key + "." + place, depth + 1);
      });
      put('}');
    }
  }

  void entry(const std::string& name, const Tensor& tensor) {
    put(',');
    quote(name);
    put(R"(:{"dtype":")", dtype_codes[int(tensor.dtype)], R"(","shape":)");
    list('[', tensor.shape, ']', [&](Index size) { put(std::to_string(size)); });
    put(R"(,"data_offsets":[)", std::to_string(data_size_), ',');
    put(std::to_string(data_size_ += tensor.bytes.size()), "]}");
  }

  std::string text_;
  std::map<std::string, const Tensor*> tensors_;
  std::size_t data_size_ = 0;
};

std::int64_t integer(const Json& node) {
  require(node.is_number_integer(), "the model file has a size that is not an integer");
  return node.get<std::int64_t>();
}

const std::string& text(const Json& node) { return node.get_ref<const std::string&>(); }

class Reader {
 public:
  Reader(const Json& header, std::string_view data)
      : header_(header), data_(data), unclaimed_(Index(data.size())) {}

  Record record(const Json& tree, int depth = 0) {
    require(depth <= deepest_record, "the model file is nested too deeply");
    Record result;
    for (const auto& entry : tree.get_ref<const Json::object_t&>())
      result.set(entry.first, value(entry.second, depth));
    return result;
  }

  Tensor tensor(const std::string& name) {
    const Json& entry = header_.at(name);
    const auto* code =
        std::find(std::begin(dtype_codes), std::end(dtype_codes), text(entry.at("dtype")));
    require(code != std::end(dtype_codes), "'", name, "' has an unknown element type");
    Tensor result{Dtype(code - dtype_codes), {}, {}};
    double size = double(element_bytes(result.dtype));
    for (const Json& axis : entry.at("shape")) {
      result.shape.push_back(integer(axis));
      require(result.shape.back() >= 0 && result.shape.back() <= Index{1} << 31, "'", name,
              "' has an impossible shape");
      size *= double(result.shape.back());
    }
    const Json& offsets = entry.at("data_offsets");
    const Index first = integer(offsets.at(0)), end = integer(offsets.at(1));
    // Counting bytes stops a small file from filling memory by naming one tensor many times.
    require(first >= 0 && first <= end && end <= Index(data_.size()) &&
                double(end - first) == size && (unclaimed_ -= end - first) >= 0,
            "'", name, "' does not fit its place in the model file");
    result.bytes = data_.substr(first, end - first);
    return result;
  }

 private:
  Value value(const Json& node, int depth) {
    if (node.is_null()) return {};
    if (node.is_boolean()) return node.get<bool>();
    if (node.is_number_integer()) return integer(node);
    if (node.is_number()) return node.get<double>();
    if (node.is_string()) return node.get<std::string>();
    if (node.is_array()) return node.get<std::vector<std::string>>();
    if (node.contains("tensor")) return tensor(text(node.at("tensor")));
    std::vector<Record> children;
    for (const Json& child : node.at("records")) children.push_back(record(child, depth + 1));
    return children;
  }

  const Json& header_;
  std::string_view data_;
  Index unclaimed_;
};

// The safetensors library lays out the same contents in an order of its own. They are whole if
// writing them our way gives the checksum that came with them.
std::optional<Record> read_rearranged(const Json& header, std::string_view data) try {
  const Json contents = Json::parse(text(header.at("__metadata__").at("ncfast")));
  const std::int64_t version = integer(contents.at("format_version"));
  Reader reader(header, data);
  Record model = reader.record(contents.at("model"));
  const std::string ours = Writer().file(model, version);
  if (version > format_version ||
      reader.tensor("checksum").bytes != ours.substr(ours.size() - word))
    return std::nullopt;
  return model;
} catch (const std::invalid_argument&) {
  return std::nullopt;
}

}  // namespace

// FNV-1a on 64-bit words, with a rotation that carries high bits back down.
std::uint64_t file_checksum(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  const auto mix = [&](std::uint64_t value) {
    hash = (hash ^ value) * 0x100000001b3;
    hash = hash << 31 | hash >> 33;
  };
  for (; bytes.size() >= word; bytes.remove_prefix(word)) mix(read_word({bytes.data(), word}));
  if (!bytes.empty()) mix(read_word(bytes));
  return hash;
}

std::string encode_file(const Record& record) try {
  return Writer().file(record);
} catch (const Json::exception& error) {
  refuse("the model cannot be saved: ", error.what());
}

Record decode_file(std::string_view bytes) try {
  require(bytes.size() > 2 * word && bytes[word] == '{', "this is not an ncfast model file");
  const std::uint64_t header_size = read_word(bytes);
  require(header_size <= bytes.size() - 2 * word,
          "the file is cut short, or is not an ncfast model file");
  const Json header = Json::parse(bytes.substr(word, header_size));
  require(header.contains("__metadata__") && header.at("__metadata__").contains("ncfast"),
          "this is not an ncfast model file");
  const std::string_view covered = bytes.substr(0, bytes.size() - word);
  if (read_word(bytes.substr(covered.size())) != file_checksum(covered)) {
    std::optional<Record> model = read_rearranged(header, bytes.substr(word + header_size));
    require(model.has_value(),
            "the model file is damaged, cut short or was edited by another "
            "program: its checksum does not match");
    return std::move(*model);
  }

  const Json contents = Json::parse(text(header.at("__metadata__").at("ncfast")));
  const std::int64_t version = integer(contents.at("format_version"));
  require(version <= format_version, "the model file has format version ", version,
          ", but this ncfast reads up to version ", format_version, "; upgrade ncfast");
  return Reader(header, covered.substr(word + header_size)).record(contents.at("model"));
} catch (const Json::exception& error) {
  refuse("the file is damaged, or is not an ncfast model file: its header cannot be read (error ",
         error.id, ")");
}

void read_model_file(const std::string& path, FunctionRef<void(const Record&)> use) {
  const std::string bytes = read_file(path);
  try {
    use(decode_file(bytes));
  } catch (const std::invalid_argument& error) {
    refuse("cannot load ", path, ": ", error.what());
  }
}

}  // namespace ncfast
