#include "harness/guest/vm/views.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/guest/root.h"
#include "harness/guest/vm/devices.h"
#include "harness/guest/vm/machine.h"
#include "harness/guest/vm/mounts.h"

namespace reprise::guest {
namespace {

namespace fs = std::filesystem;

// These files ask only for root's user id, which a command may have.
void mount_proc() {
  mount_new("proc", "/proc", "proc", inert);
  for (const char* path :
       {"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"}) {
    bind_read_only(path, path);
  }
  mount_new("tmpfs", "/proc/acpi", "tmpfs", inert | MS_RDONLY);
  for (const char* path : {"/proc/kcore", "/proc/keys", "/proc/timer_list"}) {
    checked(::mount("/dev/null", path, nullptr, MS_BIND, nullptr), "mask a file in /proc");
  }
  // Through oom_score_adj a command could have this process killed, and the namespace with it.
  bind_read_only("/proc/1", "/proc/1");
}

void mount_sys() {
  mount_new("sysfs", "/sys", "sysfs", inert | MS_RDONLY);
  for (const char* folder : {"/sys/firmware", "/sys/dev/block"}) {
    mount_new("tmpfs", folder, "tmpfs", inert | MS_RDONLY);
  }
  mount_new("cgroup", "/sys/fs/cgroup", "cgroup2", inert);
  bind_read_only("/sys/fs/cgroup", "/sys/fs/cgroup");
}

// What is there shows through, and what is written stays in memory.
void lay_over_tests() {
  const fs::path layers = verifier_folders.front();
  mount_new("tmpfs", layers, "tmpfs");
  fs::current_path(layers);
  fs::create_directory("work");
  fs::create_directory("upper");
  mount_new("overlay", tests_folder, "overlay", 0,
            (std::string("upperdir=upper,workdir=work,xino=on,lowerdir=") + tests_folder).c_str());
  fs::current_path("/");
  checked(::umount2(layers.c_str(), MNT_DETACH), "hide the tests' layers");
}

}  // namespace

void build_agent_view() {
  fs::current_path(overlay_folder);
  checked(::syscall(SYS_pivot_root, ".", "."), "enter the image");
  checked(::umount2(".", MNT_DETACH), "leave the daemon's root");
  fs::current_path("/");
  mount_devices();
  mount_proc();
  mount_sys();
}

void build_verifier_view() {
  make_verifier_folders();
  // As mount points in the agent's view too, none of these can be renamed or removed from there.
  bind_read_only(tests_folder, tests_folder);
  checked(::mount("/logs", "/logs", nullptr, MS_BIND, nullptr), "hold /logs in place");
  for (const char* folder : verifier_folders) {
    mount_new("tmpfs", folder, "tmpfs", inert | MS_RDONLY, "mode=755");
  }

  checked(::unshare(CLONE_NEWNS), "make the verifier's namespace");
  lay_over_tests();
  for (const char* folder : verifier_folders) mount_new("tmpfs", folder, "tmpfs", 0, "mode=755");
  fs::permissions(verifier_folders.front(), fs::perms::all);
}

}  // namespace reprise::guest
