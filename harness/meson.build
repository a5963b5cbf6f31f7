subdir('guest')

# Each layer is a library, which may use those before it. Its file sets `sources`, and adds to `needs`.
needs = [recorder]
foreach layer : ['host', 'store', 'machine', 'perimeter', 'scenario', 'agents', 'episode', 'batch']
  subdir(layer)
  library = static_library(layer, sources, dependencies: needs)
  layers += {layer: [library, needs]}
  needs = [declare_dependency(link_with: library, dependencies: needs)]
endforeach
harness = needs[0]
