nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
have_cuda = nvcc.found()
if have_cuda
  nvcc_release = run_command(nvcc, '--version', check: true).stdout().split('release ')[1].split(',')[0]
  assert(nvcc_release.version_compare('>= 11.8'),
    f'nvcc @nvcc_release@ is too old: use 11.8 or later, or build with -Dcuda=disabled')
endif
summary('CUDA back end', have_cuda ? 'yes' : 'no: this build runs on the CPU only')

layers = [geometry_layer]
subdir('core')
subdir('cpu')
if have_cuda
  subdir('kernels')
endif
subdir('driver')

latch_library = shared_library('latch',
  link_whole: layers,
  dependencies: [dependency('threads'), cc.find_library('dl', required: false), math_dep],
  version: meson.project_version(),
  install: true,
)
latch_dep = declare_dependency(link_with: latch_library, include_directories: public_include)
