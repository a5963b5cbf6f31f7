harness_sources += files(
  'confinement.cpp',
  'interrupt.cpp',
  'process.cpp',
  'quantities.cpp',
  'ssh_signature.cpp',
)
