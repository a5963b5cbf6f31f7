# Static, so that it runs on any image, and stripped, so that its hash is that of its code alone.
daemon = executable(
  'daemon',
  files(
    'cgroup.cpp',
    'changes.cpp',
    'container.cpp',
    'identity.cpp',
    'job.cpp',
    'layer.cpp',
    'listings.cpp',
    'machine.cpp',
    'mailbox.cpp',
    'main.cpp',
    'output_stream.cpp',
    'programs.cpp',
    'relay.cpp',
    'views.cpp',
  ),
  dependencies: [portable, json, threads, cpp.find_library('capnp', static: true), cpp.find_library('kj', static: true)],
  link_args: ['-static', '-s', '-Wl,--gc-sections'],
)
