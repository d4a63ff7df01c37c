"""The file name suffixes of the videos and images that shakefx reads and writes."""

WRITABLE_VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".flv", ".ts", ".mts", ".m2ts", ".gif")
READABLE_VIDEO_SUFFIXES = (*WRITABLE_VIDEO_SUFFIXES, ".mpg", ".mpeg", ".wmv", ".ogv", ".mxf")
IMAGE_CODEC_BY_SUFFIX = {
    ".png": "png",
    ".jpg": "mjpeg",
    ".jpeg": "mjpeg",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".exr": "exr",
}
