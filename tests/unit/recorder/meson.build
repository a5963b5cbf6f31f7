unit_sources += files('block_test.cpp', 'digest_test.cpp', 'text_test.cpp', 'trace_test.cpp')
