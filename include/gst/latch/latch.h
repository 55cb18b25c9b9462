/* libgstlatch-1.0: what an application needs beside the elements of gst-latch. */
#pragma once

#include <gst/latch/bindings.h>
#include <gst/latch/context.h>
#include <gst/latch/memory.h>
#include <gst/latch/meta.h>
#include <gst/latch/results.h>
