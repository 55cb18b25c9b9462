"""The structs and constants of include/latch that the package uses, under their C names."""

import ctypes as c
from typing import Any, ClassVar

LATCH_ERROR_ARGUMENT, LATCH_ERROR_LIMIT, LATCH_ERROR_MEMORY, LATCH_ERROR_FILE = 1, 2, 3, 6
LATCH_U8, LATCH_U16, LATCH_F32 = 0, 2, 5
LATCH_MEMORY_DEVICE, LATCH_MEMORY_HOST = 0, 2
LATCH_CAN_MAP_MEMORY = 0
LATCH_FORMAT_GRAY8, LATCH_FORMAT_BGR, LATCH_FORMAT_BGRA = 0, 12, 14
LATCH_MODEL_SIMILARITY, LATCH_MODEL_HOMOGRAPHY = 0, 1
LATCH_STABILIZE_FOLLOW, LATCH_STABILIZE_TRIPOD = 0, 1
LATCH_STEREO_BLOCK, LATCH_STEREO_SGM = 0, 1
LATCH_SIDE_LEFT, LATCH_SIDE_RIGHT = 0, 1
LATCH_MAX_IMAGE_SIDE = 16384
LATCH_MAX_TRACK_SPACING = 64
LATCH_DESCRIPTOR_BYTES = 64
LATCH_DISPARITY_UNKNOWN = 65535


def _members(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Settings(c.Structure):
    """A struct that starts with its size. A later liblatch gives defaults to what it adds."""

    _fields_: ClassVar[Any] = (("struct_size", c.c_size_t),)

    def __init__(self, **values: Any) -> None:
        super().__init__(c.sizeof(self))
        for name, value in values.items():
            try:
                setattr(self, name, value)
            except TypeError as error:
                raise TypeError(f"{name} cannot be {value!r}: {error}") from None
            stored = getattr(self, name)
            if type(stored) is int and stored != value:  # ctypes drops the high bits
                raise ValueError(f"{name} cannot be {value}: it is out of range")


class LatchError(c.Structure):
    _fields_ = (
        ("status", c.c_int),
        *_members(c.c_char_p, "message file function"),
        ("line", c.c_int),
    )


class LatchShape(c.Structure):
    _fields_ = _members(c.c_int, "width height depth channels")


class LatchSize(c.Structure):
    _fields_ = _members(c.c_int, "width height")


class LatchRectangle(c.Structure):
    _fields_ = _members(c.c_int, "x y width height")


class LatchImage(c.Structure):
    _fields_ = (
        *_members(c.c_int, "format width height color_matrix range"),
        ("planes", c.c_void_p * 4),
    )


class LatchFrameInfo(c.Structure):
    _fields_ = (*_members(c.c_int, "width height"), ("frame", c.c_int64))


class LatchMask(c.Structure):
    _fields_ = (("pixels", c.c_void_p), ("pitch", c.c_size_t), *_members(c.c_int, "width height"))


class LatchRectification(c.Structure):
    _fields_ = (
        ("rotation", c.c_double * 18),
        ("projection", c.c_double * 24),
        *_members(c.c_double, "focal_length baseline disparity_offset"),
    )


class LatchCameraPose(c.Structure):
    _fields_ = (
        ("rotation", c.c_double * 9),
        ("translation", c.c_double * 3),
        *_members(c.c_int32, "segment inliers"),
        *_members(c.c_double, "error deviation"),
    )


class LatchDescriberSettings(Settings):
    _fields_ = (
        *_members(c.c_int, "max_keypoints threshold levels patch_side"),
        *_members(c.c_void_p, "weights arrangement"),
        ("mask", LatchMask),
        ("region", LatchRectangle),
    )


class LatchMatchSettings(Settings):
    _fields_ = (
        ("ratio", c.c_float),
        *_members(c.c_int, "min_margin max_distance"),
        ("cross_check", c.c_bool),
        ("search_radius", c.c_float),
        *_members(c.c_int, "mode memory keyframe_interval"),
        ("keyframe_overlap", c.c_float),
    )


class LatchTrackerSettings(Settings):
    _fields_ = (*_members(c.c_int, "memory spacing"), ("min_correlation", c.c_float))


class LatchGeometrySettings(Settings):
    _fields_ = (
        ("model", c.c_int),
        ("threshold", c.c_float),
        *_members(c.c_int, "min_inliers max_iterations"),
        ("seed", c.c_uint32),
        *_members(c.c_double, "here_pixel_aspect there_pixel_aspect"),
    )


class LatchStabilizerSettings(Settings):
    _fields_ = (
        ("crop", c.c_double),
        *_members(c.c_int, "look_ahead mode"),
        *_members(c.c_double, "max_distortion frame_rate pixel_aspect"),
        ("backlog", c.c_int),
    )


class LatchStereoSettings(Settings):
    _fields_ = (
        *_members(c.c_int, "method disparities window_size uniqueness"),
        ("texture_threshold", c.c_double),
        *_members(c.c_bool, "prefilter left_right_check subpixel"),
        ("min_confidence", c.c_double),
        *_members(c.c_int, "speckle_size speckle_range"),
    )


class LatchOdometrySettings(Settings):
    _fields_ = (*_members(c.c_void_p, "rig camera"), ("pixel_aspect", c.c_double))
