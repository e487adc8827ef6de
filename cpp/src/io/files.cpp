#include "io/files.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <random>
#include <system_error>

#include "base/errors.hpp"

namespace ncfast {
namespace fs = std::filesystem;
namespace {

void require_io(const std::ios& stream, const char* action, const std::string& path) {
  if (!stream) throw std::system_error(errno, std::generic_category(), action + path);
}

// The system would stop reading at the NUL, and so reach another file.
void require_path(const std::string& path) {
  require(path.find('\0') == std::string::npos, "a path cannot hold a NUL character");
  require(!path.empty(), "the path is empty");
}

// Making a random device takes as long as saving a small model, so only the first name does.
std::string temporary_name() {
  static std::atomic<unsigned> serial{std::random_device()()};
  return join(".ncfast-", getpid(), "-", serial++);
}

}  // namespace

std::string read_file(const std::string& path) {
  require_path(path);
  const std::uintmax_t size = fs::file_size(path);
  require_memory(3.0 * double(size), "loading " + path, "is it a model file?");
  std::string bytes(size, '\0');
  std::ifstream file(path, std::ios::binary);
  require_io(file.read(bytes.data(), std::streamsize(size)), "cannot read ", path);
  return bytes;
}

void replace_file(const std::string& path, std::string_view bytes) {
  require_path(path);
  fs::path target = path;
  fs::file_status earlier = fs::symlink_status(target);
  if (fs::is_symlink(earlier)) {   // Writes through a link, not over it.
    earlier = fs::status(target);  // Throws on a loop of links.
    while (fs::is_symlink(target)) target = target.parent_path() / fs::read_symlink(target);
  }
  if (fs::exists(earlier) && !fs::is_regular_file(earlier))
    throw std::system_error(fs::is_directory(earlier) ? EISDIR : EINVAL, std::generic_category(),
                            "cannot write " + path + ", which is not a regular file");
  const fs::path temporary = target.parent_path() / temporary_name();
  try {
    std::ofstream file(temporary, std::ios::binary);
    require_io(file, "cannot write ", path);
    if (fs::exists(earlier)) fs::permissions(temporary, earlier.permissions());
    file.write(bytes.data(), std::streamsize(bytes.size()));
    file.close();
    require_io(file, "cannot write ", path);
    fs::rename(temporary, target);
  } catch (...) {
    std::error_code ignored;
    fs::remove(temporary, ignored);
    throw;
  }
}

}  // namespace ncfast
