harness_sources += files(
  'guest_kernel.cpp',
  'probed_qemu.cpp',
  'profile.cpp',
  'snapshot.cpp',
  'tcg.cpp',
  'tcg_sandbox.cpp',
)

embedded = {'daemon': daemon, 'probe': probe}
if ordinary_build != ''
  embedded = {'daemon': ordinary_build / 'harness/guest/daemon', 'probe': ordinary_build / 'recorder/libprobe.so'}
endif

foreach name, program : embedded
  harness_sources += custom_target(
    input: program,
    output: name + '.s',
    command: [embed_binary, '@INPUT@', 'reprise_' + name, '@OUTPUT@'],
  )
endforeach
