schemas = custom_target(
  'schemas',
  input: ['probe.capnp', 'protocol.capnp', 'syscalls.capnp', 'trace.capnp'],
  output: [
    'probe.capnp.h', 'protocol.capnp.h', 'syscalls.capnp.h', 'trace.capnp.h',
    'probe.capnp.c++', 'protocol.capnp.c++', 'syscalls.capnp.c++', 'trace.capnp.c++',
  ],
  command: [
    find_program('capnp'), 'compile', '--src-prefix=@CURRENT_SOURCE_DIR@', '-oc++:@OUTDIR@', '@INPUT@',
  ],
)
schema_headers = [schemas[0], schemas[1], schemas[2], schemas[3]]
portable_sources += schemas
