"""Where the build is, what it was built without, and how to put it on the stand-in driver."""

import os
from pathlib import Path

from tap import Report

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["LATCH_BUILD_DIR"])
STANDIN = BUILD / "tests/standin"
ON_STANDIN = {
    "LATCH_DEVICE": "cuda",
    "LD_LIBRARY_PATH": f"{STANDIN}:{os.environ['LD_LIBRARY_PATH']}",
    "GST_REGISTRY": str(STANDIN / "registry.bin"),
    "CUDA_VISIBLE_DEVICES": "0,1",
}
SIGNS = {
    "CUDA": STANDIN / "libcuda.so.1",
    "OpenCL": BUILD / "tests/opencl",
    "GStreamer": BUILD / "gst",
    "introspection": BUILD / "python/GstLatch-1.0.typelib",
}


def lacking(*parts):
    """The reason to skip a case that needs these parts, or None."""
    absent = [part for part in parts if not SIGNS[part].exists()]
    return f"this is a build without {absent[0]}" if absent else None


def skip_all_without(*parts):
    if reason := lacking(*parts):
        report = Report()
        report.skip("every case", reason)
        report.finish()
