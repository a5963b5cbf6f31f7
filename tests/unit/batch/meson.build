unit_sources += files('memory_test.cpp')
