unit_sources += files('script_test.cpp')
