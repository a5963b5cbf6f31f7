rpc_sources = files('link.cpp', 'message.cpp')
tools_sources += rpc_sources
