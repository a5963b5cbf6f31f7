// Mounting, for the machine and the namespaces in it.
#pragma once

#include <sys/mount.h>

#include <filesystem>
#include <string>

#include "recorder/system/errors.h"

namespace reprise::guest {

inline constexpr unsigned long inert = MS_NOSUID | MS_NODEV | MS_NOEXEC;

// Makes the mount point if it is missing.
inline void mount_new(const char* source, const std::filesystem::path& target, const char* type,
                      unsigned long flags = 0, const char* options = nullptr) {
  std::filesystem::create_directories(target);
  checked(::mount(source, target.c_str(), type, flags, options), "mount " + target.string());
}

inline void bind_read_only(const std::filesystem::path& source,
                           const std::filesystem::path& target) {
  const std::string attempt = "protect " + target.string();
  checked(::mount(source.c_str(), target.c_str(), nullptr, MS_BIND, nullptr), attempt);
  checked(::mount(nullptr, target.c_str(), nullptr, MS_BIND | MS_REMOUNT | MS_RDONLY, nullptr),
          attempt);
}

}  // namespace reprise::guest
