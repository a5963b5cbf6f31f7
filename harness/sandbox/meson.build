harness_sources += files('sizes.cpp')
