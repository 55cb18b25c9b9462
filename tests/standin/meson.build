add_languages('cpp', native: false)
standin_include = include_directories('.')

emulated_kernels = []
foreach kernel : run_command(list_files, '../../cuda/kernels/*.cu ../cuda/driver/*.cu',
    check: true).stdout().split()
  emulated_kernels += configure_file(input: 'kernel.cpp.in', output: fs.stem(kernel) + '.cpp',
    configuration: {'KERNEL': kernel})
endforeach

# The thread sanitizer cannot follow fibers, and all of this runs under one lock.
standin_arguments = ['-fno-sanitize=thread']
# Unrolled kernels take minutes to compile with both sanitizers and full optimisation.
standin_optimization = '2'
if get_option('b_sanitize').contains('address')
  standin_optimization = '1'
  standin_arguments += '-g1'
endif
# The scheduler runs at every barrier and shuffle, and holds none of the code under test.
scheduler = static_library('scheduler', 'emulator/grid.c', c_args: '-fno-sanitize=all',
  override_options: ['optimization=2'], gnu_symbol_visibility: 'hidden', pic: true)
standin_library = shared_library('cuda',
  'driver/calls.c', 'driver/context.c', 'driver/copy.c', 'driver/device.c', 'driver/egl.c',
  'driver/errors.c', 'driver/graph.c', 'driver/launch.c', 'driver/memory.c', 'driver/stream.c',
  'emulator/fiber.c',
  emulated_kernels,
  link_whole: scheduler,
  include_directories: [public_include, root_include, include_directories('../../cuda/kernels')],
  dependencies: [cuda_headers_dep, dependency('threads'), math_dep],
  c_args: standin_arguments,
  cpp_args: standin_arguments + cc.get_supported_arguments('-mpopcnt') + [
    '-ffp-contract=off', '-fno-math-errno', '-fno-strict-aliasing', '-fno-exceptions',
    '-Wno-unknown-pragmas', '-Wno-sign-compare', '-Wno-unused-function', '-Wno-unused-parameter',
    '-Wno-missing-field-initializers',
  ],
  link_args: '-Wl,-z,nodelete', # its counts must outlive a dlclose()
  override_options: ['cpp_std=gnu++17', 'optimization=' + standin_optimization],
  gnu_symbol_visibility: 'hidden',
  soversion: 1,
)
standin_folder = meson.current_build_dir()
