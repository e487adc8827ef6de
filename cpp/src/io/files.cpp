#include "io/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <filesystem>
#include <random>
#include <system_error>

#include "base/errors.hpp"

namespace ncfast {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void fail(int code, const std::string& action) {
  throw std::system_error(code, std::generic_category(), action);
}

// The standard streams can neither sync a file nor tell the size of the one that they have open.
class OpenFile {
 public:
  /// `action` begins the message of every error.
  OpenFile(const fs::path& path, int flags, std::string action, mode_t mode = 0)
      : action_(std::move(action)), number_(open(path.c_str(), flags | O_CLOEXEC, mode)) {
    checked(number_);
  }
  OpenFile(const OpenFile&) = delete;
  ~OpenFile() { close(number_); }

  int number() const { return number_; }

  void checked(long result) const {
    if (result < 0) fail(errno, action_);
  }

  /// Calls `read` or `write` until all the bytes have passed.
  template <class Call, class Byte>
  void transfer(Call call, Byte* bytes, std::size_t size) const {
    constexpr std::size_t most = 1 << 30;  // macOS refuses more than 2 GiB at once.
    for (std::size_t done = 0; done < size;) {
      const ssize_t passed = call(number_, bytes + done, std::min(size - done, most));
      if (passed < 0 && errno == EINTR) continue;
      if (passed <= 0) fail(passed < 0 ? errno : EIO, action_);
      done += std::size_t(passed);
    }
  }

 private:
  std::string action_;
  int number_;
};

void require_regular(const struct stat& status, const std::string& action) {
  if (!S_ISREG(status.st_mode))
    fail(S_ISDIR(status.st_mode) ? EISDIR : EINVAL, action + ", which is not a regular file");
}

// Only root may give a file away, but its group may be any of the user's own.
void copy_owner_and_mode(const struct stat& earlier, const OpenFile& file) {
  for (const uid_t owner : {earlier.st_uid, uid_t(-1)})
    if (fchown(file.number(), owner, earlier.st_gid) == 0) break;
  file.checked(fchmod(file.number(), earlier.st_mode & 07777));
}

// Makes a rename durable. The file is in place by now, so a folder that cannot sync is no error.
void sync_folder(const fs::path& folder) {
  const int number = open((folder / ".").c_str(), O_RDONLY | O_CLOEXEC);
  if (number < 0) return;
  fsync(number);
  close(number);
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
  const std::string action = "cannot read " + path;
  const OpenFile file(path, O_RDONLY | O_NONBLOCK, action);  // A pipe would wait for a writer.
  struct stat status;
  file.checked(fstat(file.number(), &status));  // By now, `path` may name a newer file.
  require_regular(status, action);
  require_memory(3.0 * double(status.st_size), "loading " + path, "is it a model file?");
  std::string bytes(std::size_t(status.st_size), '\0');
  file.transfer(::read, bytes.data(), bytes.size());
  return bytes;
}

void replace_file(const std::string& path, std::string_view bytes) {
  require_path(path);
  const std::string action = "cannot write " + path;
  struct stat earlier;
  const bool exists = stat(path.c_str(), &earlier) == 0;
  if (!exists && errno != ENOENT) fail(errno, action);  // Such as a loop of links.
  if (exists) {
    require_regular(earlier, action);
    // A rename would ask only the folder, and root may write anything.
    if (!(earlier.st_mode & 0222) || faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0)
      fail(EACCES, action + ", which is read-only");
  }
  fs::path target = path;  // Writes through a link, not over it.
  while (fs::is_symlink(target)) target = target.parent_path() / fs::read_symlink(target);

  const fs::path temporary = target.parent_path() / temporary_name();
  const OpenFile file(temporary, O_WRONLY | O_CREAT | O_EXCL, action, exists ? 0600 : 0666);
  try {
    if (exists) copy_owner_and_mode(earlier, file);
    file.transfer(::write, bytes.data(), bytes.size());
    file.checked(fsync(file.number()));
    fs::rename(temporary, target);
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
  sync_folder(target.parent_path());
}

}  // namespace ncfast
