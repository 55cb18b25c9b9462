# docs/testing.md describes the suites.
# Tests are found by pattern when the build is configured, so that none can be forgotten.
list_files = [find_program('sh'), '-c', 'for f in $0; do [ ! -e "$f" ] || echo "$f"; done']
build_root = meson.project_build_root()
tap = {'protocol': 'tap', 'timeout': 300}
# These start first, so that no core is idle while another runs the last of them.
longest = ['driver-failures', 'geometry-stabilize_paths', 'gst-camera_motion', 'gst-geometry',
  'gst-stress', 'ops-detect', 'ops-match', 'ops-stereo']

support_include = include_directories('support')
support_library = static_library('support',
  run_command(list_files, 'support/*.c', check: true).stdout().split(),
  dependencies: [latch_dep, math_dep, dependency('threads')])
support_dep = declare_dependency(link_with: support_library, include_directories: [support_include, root_include],
  dependencies: [latch_dep, math_dep, dependency('threads')])
executable('render-clip', 'render/clip.c', dependencies: support_dep)

library_path = '@0@:@0@/gst/lib'.format(build_root)
common_environment = {
  'LATCH_BUILD_DIR': build_root,
  'LD_LIBRARY_PATH': library_path,
  'GI_TYPELIB_PATH': build_root / 'python',
  'GST_PLUGIN_PATH': build_root / 'gst/elements',
  'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
}
test_data = meson.project_source_root() / '../shared/data'
if fs.is_dir(test_data)
  common_environment += {'LATCH_TEST_DATA': test_data}
endif

common_environment += {
  'XDG_CACHE_HOME': meson.current_build_dir() / 'cache',
  'POCL_WORK_GROUP_SPECIALIZATION': '0', # or PoCL compiles each kernel two or three times
}
opencl_environment = common_environment + {'LATCH_DEVICE': 'opencl'}
# The other suites see none of the machine's OpenCL drivers: this folder has no .icd file.
common_environment += {'OCL_ICD_VENDORS': meson.current_source_dir()}

test_environments = {
  'cpu': common_environment + {'LATCH_DEVICE': 'cpu'},
  'lazy': common_environment + {'LATCH_DEVICE': 'cpu', 'LATCH_LAZY_STREAMS': '1'},
  'gpu': common_environment + {'LATCH_DEVICE': 'cuda'},
  'opencl': opencl_environment,
}
if have_cuda
  subdir('standin')
  test_environments += {'standin': common_environment + {
    'LATCH_DEVICE': 'cuda',
    'CUDA_VISIBLE_DEVICES': '0,1',
    'LD_LIBRARY_PATH': standin_folder + ':' + library_path,
    'GST_REGISTRY': standin_folder / 'registry.bin', # nvcodec sees another driver here
  }}
endif

# Programs that run on whichever device LATCH_DEVICE names, and what they load at run time.
device_programs = []
device_program_needs = []
foreach source : run_command(list_files, 'core/*.c ops/*.c', check: true).stdout().split()
  device_programs += executable(fs.parent(source) + '-' + fs.stem(source), source,
    dependencies: support_dep)
endforeach
if have_gstreamer
  subdir('gst')
endif

gpu_gate = find_program('gpu-gate')
cuda_only = ['core-dlpack', 'ops-kernel', 'gst-kernel', 'gst-nvmm']
# It names the CPU as its device, so it would do the same work again on an emulated GPU.
cpu_only = ['gst-stopping']
foreach program : device_programs
  foreach suite, environment : test_environments
    if ((suite == 'opencl' and program.name() in cuda_only)
        or (suite in ['opencl', 'standin'] and program.name() in cpu_only))
      continue
    endif
    gated = suite == 'gpu'
    test(program.name(), gated ? gpu_gate : program, args: gated and have_cuda ? program : [],
      depends: device_program_needs + (suite == 'standin' ? [standin_library] : []),
      priority: program.name() in longest ? 1 : 0, suite: suite, env: environment, kwargs: tap)
  endforeach
endforeach

# This reaches the CPU's private table of vector routines, so it links the library's objects.
vectors_program = executable('cpu-vectors',
  run_command(list_files, 'cpu/*.c', check: true).stdout().split(),
  link_whole: layers, dependencies: [support_dep, cc.find_library('dl', required: false)])
foreach suite : ['cpu', 'lazy']
  test(vectors_program.name(), vectors_program, suite: suite, env: test_environments[suite],
    kwargs: tap)
endforeach

foreach suite : ['accuracy', 'geometry']
  foreach source : run_command(list_files, suite / '*.c', check: true).stdout().split()
    program = executable(suite + '-' + fs.stem(source), source, dependencies: support_dep)
    test(program.name(), program, priority: program.name() in longest ? 1 : 0,
      suite: suite, env: common_environment, kwargs: tap)
  endforeach
endforeach

if have_cuda
  # Programs that mean nothing on the CPU.
  foreach source : run_command(list_files, 'cuda/*.c', check: true).stdout().split()
    program = executable('cuda-' + fs.stem(source), source,
      dependencies: [support_dep, cuda_headers_dep, cc.find_library('dl')])
    test(program.name(), program, depends: standin_library,
      suite: 'standin', env: test_environments['standin'], kwargs: tap)
    test(program.name(), gpu_gate, args: program,
      suite: 'gpu', env: test_environments['gpu'], kwargs: tap)
  endforeach

  scenarios = static_library('scenarios', 'cuda/driver/common/scenarios.c', dependencies: support_dep)
  on_standin = {'include_directories': standin_include, 'link_with': [scenarios, standin_library],
    'dependencies': [support_dep, cuda_headers_dep, cc.find_library('dl')]}
  wrapped = 'malloc calloc aligned_alloc strdup realloc free pthread_create dlopen'.split()
  driver_programs = [executable('driver-shortages', 'cuda/driver/host/shortages.c', link_whole: layers,
    link_args: '-Wl,--wrap=' + ',--wrap='.join(wrapped), kwargs: on_standin)]
  has_nvtx = cc.has_header('nvtx3/nvToolsExt.h', dependencies: cuda_headers_dep)
  foreach name : ['turns'] + (has_nvtx ? ['ranges'] : [])
    driver_programs += executable('driver-' + name, 'cuda/driver/host' / name + '.c', link_whole: layers,
      kwargs: on_standin)
  endforeach
  foreach source : run_command(list_files, 'cuda/driver/*.c', check: true).stdout().split()
    driver_programs += executable('driver-' + fs.stem(source), source, kwargs: on_standin)
  endforeach
  foreach program : driver_programs
    test(program.name(), program, priority: program.name() in longest ? 1 : 0,
      suite: 'driver', env: test_environments['standin'], kwargs: tap)
  endforeach
endif

# A module that another imports is not a test.
foreach script : run_command(list_files, 'peers/*.py', check: true).stdout().split()
  if run_command('grep', '-rqwE', '--include=*.py', '^(from|import) ' + fs.stem(script), 'peers',
      check: false).returncode() == 0
    continue
  endif
  test('peers-' + fs.stem(script), find_program('env'), args: ['/usr/bin/python3', files(script)],
    suite: 'peers', env: common_environment, kwargs: tap)
endforeach

foreach script : run_command('find', '.', '-path', './scripts/*', '-type', 'f', '-executable',
    check: true).stdout().split()
  test('scripts-' + fs.stem(script), find_program(script),
    suite: 'scripts', env: common_environment, kwargs: tap)
endforeach

if have_opencl
  subdir('opencl')
endif
subdir('core/internal')
subdir('arm')
