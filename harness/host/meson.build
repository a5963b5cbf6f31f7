harness_sources += files('interrupt.cpp', 'process.cpp', 'quantities.cpp')
