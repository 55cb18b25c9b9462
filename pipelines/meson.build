# The examples are built so that the tests can run them. None is installed.
executable('track_features', 'track_features.c', dependencies: [latch_dep, math_dep])
if have_gstreamer
  foreach name : ['cameras', 'track']
    executable(name, name + '.c',
      dependencies: [gst_latch_dep, dependency('gstreamer-app-1.0'), math_dep])
  endforeach
endif
