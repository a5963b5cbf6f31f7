# Also built into the guest daemon and the probe, so it uses the standard library alone.
system_sources = files('descriptor.cpp', 'files.cpp')
recorder_sources += system_sources
