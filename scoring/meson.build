scoring = declare_dependency(dependencies: recorder)
