default_arrangement = configure_file(
  input: 'default_arrangement.h.in', output: 'default_arrangement.h',
  configuration: {'TEXT': fs.read('default.arrangement').replace('\n', '\\n')})

layers += static_library('core',
  'arrangement.c', 'cache.c', 'color.c', 'describe.c', 'describer.c', 'device.c', 'dlpack.c',
  'draw.c', 'elementwise.c', 'error.c', 'features.c', 'image.c', 'image_convert.c', 'input.c',
  'kernel.c', 'mask.c', 'match.c', 'matcher.c', 'matches.c', 'matrix.c', 'ordering.c', 'overlay.c',
  'search.c', 'sketch.c', 'stereo.c', 'stereo_trial.c', 'storage.c', 'stream.c', 'timer.c',
  'track_memory.c', 'tracker.c', 'trails.c', 'transfer.c',
  default_arrangement, kwargs: layer_options + {'implicit_include_directories': true})
