harness_sources += files('collector.cpp', 'inventory.cpp', 'needs.cpp')
