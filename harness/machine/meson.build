sources = files(
  'backends.cpp',
  'container/container.cpp',
  'container/root_folder.cpp',
  'container/seccomp.cpp',
  'daemon.cpp',
  'history/checkpoint_file.cpp',
  'history/checkpoint_key.cpp',
  'history/cursor.cpp',
  'history/divergence.cpp',
  'history/syscall_comparison.cpp',
  'history/timeline.cpp',
  'kvm/device.cpp',
  'kvm/guest_memory.cpp',
  'kvm/kvm.cpp',
  'kvm/kvm_sandbox.cpp',
  'sizes.cpp',
  'tcg/guest_kernel.cpp',
  'tcg/profile.cpp',
  'tcg/snapshot.cpp',
  'tcg/tcg.cpp',
  'tcg/tcg_sandbox.cpp',
  'vm/booted_kernel.cpp',
  'vm/hardware.cpp',
  'vm/installation.cpp',
  'vm/machine_files.cpp',
  'vm/monitor.cpp',
  'vm/qemu.cpp',
)
sources += embed.process('container/launch.sh')

embedded = {'daemon': daemon, 'probe': probe}
if ordinary_build != ''
  embedded = {'daemon': ordinary_build / 'harness/guest/daemon', 'probe': ordinary_build / 'recorder/libprobe.so'}
endif

foreach name, program : embedded
  sources += custom_target(
    input: program,
    output: name + '.s',
    command: [embed_binary, '@INPUT@', 'reprise_' + name, '@OUTPUT@'],
  )
endforeach
needs += [dependency('libbpf')]
