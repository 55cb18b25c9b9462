configure_file(output: 'operations.def', capture: true,
  input: run_command(list_files, 'operations/*.def', check: true).stdout().split(),
  command: ['cat', '@INPUT@'])
