#include "base/machine.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <string>

namespace ncfast {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

// The first number in a file, divided by the second if there is one. "max" and -1 mean no limit.
double read_limit(const std::string& path) {
  std::ifstream file(path);
  double amount = 0, period = 0;
  if (!(file >> amount) || amount <= 0) return unlimited;
  return file >> period ? amount / period : amount;
}

// The least `limit(folder)` of a group and of all that enclose it.
template <class Limit>
double least_along(const std::string& mount, std::string group, Limit limit) {
  double least = limit(mount);
  for (; group.size() > 1; group.erase(group.rfind('/')))
    least = std::min(least, limit(mount + group));
  return least;
}

double version_1_cores(const std::string& folder) {
  const double quota = read_limit(folder + "/cpu.cfs_quota_us");
  return quota < unlimited ? quota / read_limit(folder + "/cpu.cfs_period_us") : unlimited;
}

}  // namespace

// Each line is "number:controllers:/group". Version 2 names no controllers.
GroupLimits group_limits(const std::string& root) {
  const std::string mounts = root + "/sys/fs/cgroup";
  const auto file = [](const char* name) {
    return [name](const std::string& folder) { return read_limit(folder + name); };
  };
  GroupLimits limits{unlimited, unlimited};
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::size_t first = line.find(':') + 1, last = line.find(":/");
    if (last == std::string::npos) continue;
    const std::string controllers = "," + line.substr(first, last - first) + ",";
    const auto lower = [&](double& least, const char* mount, auto limit) {
      least = std::min(least, least_along(mounts + mount, line.substr(last + 1), limit));
    };
    if (controllers == ",,") {
      lower(limits.cores, "", file("/cpu.max"));
      lower(limits.bytes, "", file("/memory.max"));
    }
    if (controllers.find(",cpu,") != std::string::npos)
      lower(limits.cores, "/cpu", version_1_cores);
    if (controllers.find(",memory,") != std::string::npos)
      lower(limits.bytes, "/memory", file("/memory.limit_in_bytes"));
  }
  return limits;
}

int cpu_quota() {
  static const int cores = int(std::clamp(std::ceil(group_limits().cores), 1.0, 1e6));
  return cores;
}

double memory_limit() {
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min({double(sysconf(_SC_PHYS_PAGES)) * double(sysconf(_SC_PAGE_SIZE)),
                   double(address_space.rlim_cur), group_limits().bytes});
}

}  // namespace ncfast
