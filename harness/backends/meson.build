harness_sources += files('backends.cpp')
