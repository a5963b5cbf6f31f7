replay_sources += files(
  'call_context.cpp',
  'query.cpp',
  'row_printer.cpp',
  'syscall_columns.cpp',
  'syscall_listing.cpp',
  'syscall_table.cpp',
)
