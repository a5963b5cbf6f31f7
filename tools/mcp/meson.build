tools_sources += files('detach.cpp', 'mcp_agent.cpp', 'server.cpp')
