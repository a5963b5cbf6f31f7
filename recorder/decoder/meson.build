recorder_sources += files(
  'call_text.cpp',
  'decoded_call.cpp',
  'default_plan.cpp',
  'signature.cpp',
  'socket_address.cpp',
  'structures.cpp',
  'symbols.cpp',
  'table/files.cpp',
  'table/network.cpp',
  'table/others.cpp',
  'table/processes.cpp',
  'values.cpp',
)
