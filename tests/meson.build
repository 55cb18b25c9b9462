support_include = include_directories('support')
support_library = static_library('support',
  run_command(list_files, 'support/*.c', check: true).stdout().split(),
  dependencies: [latch_dep, math_dep])
support_dep = declare_dependency(link_with: support_library, include_directories: support_include,
  dependencies: [latch_dep, math_dep, dependency('threads')])

foreach source : run_command(list_files, 'device/*.c geometry/*.c', check: true).stdout().split()
  name = fs.parent(source) + '-' + fs.stem(source)
  test(name, executable(name, source, dependencies: support_dep), protocol: 'tap')
endforeach
