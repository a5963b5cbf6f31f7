unit_sources += files('checkpoint_file_test.cpp', 'guest_memory_test.cpp')
