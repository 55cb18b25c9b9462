# Each layer is built with only the include paths that it may use.
table_include = include_directories('core/table')
math_include = include_directories('math')
layer_options = {
  'include_directories': [public_include, table_include, math_include],
  'implicit_include_directories': false,
  'gnu_symbol_visibility': 'hidden',
  'pic': true,
}
subdir('core/table')

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
have_cuda = nvcc.found()
summary('CUDA back end', have_cuda ? 'yes' : 'no: this build runs on the CPU only')

configure_file(input: 'core/default_arrangement.h.in', output: 'default_arrangement.h',
  configuration: {'TEXT': fs.read('core/default.arrangement').replace('\n', '\\n')})

layers = [
  static_library('core', c_args: '-I' + meson.current_build_dir(), sources: run_command(list_files, 'core/*.c', check: true).stdout().split(),
    kwargs: layer_options),
  static_library('cpu', run_command(list_files, 'cpu/*.c', check: true).stdout().split(),
    host_machine.cpu_family() == 'x86_64' ?
      run_command(list_files, 'cpu/x86/*.c', check: true).stdout().split() : [],
    kwargs: layer_options),
]
if run_command(list_files, '../geometry/*.c', check: true).stdout() != ''
  layers += static_library('geometry',
    run_command(list_files, '../geometry/*.c', check: true).stdout().split(),
    dependencies: dependency('yaml-0.1'), kwargs: layer_options)
endif

if have_cuda
  subdir('kernels')
  layers += static_library('driver', fatbins,
    run_command(list_files, 'driver/*.c', check: true).stdout().split(),
    dependencies: cuda_headers_dep, kwargs: layer_options)
else
  layers += static_library('driver', 'driver/absent/backend.c', kwargs: layer_options)
endif

latch_library = shared_library('latch',
  link_whole: layers,
  dependencies: [dependency('threads'), cc.find_library('dl', required: false), math_dep],
  version: meson.project_version(),
  install: true,
)
latch_dep = declare_dependency(link_with: latch_library, include_directories: public_include)
