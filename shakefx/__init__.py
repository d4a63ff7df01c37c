"""Add game-camera shake to a video from a timeline of hits. `__init__.pyi` lists the public API."""

__version__ = "3.0.0"


def __getattr__(name: str) -> object:
    # Nothing is imported with this module: `--help` must not wait for FFmpeg and OpenCV, and the command line cannot
    # handle Ctrl-C until this module has loaded.
    import lazy_loader

    get_attribute, _, public_names = lazy_loader.attach_stub(__name__, __file__)
    return public_names if name == "__all__" else get_attribute(name)


def __dir__() -> list[str]:
    return [*globals(), *__getattr__("__all__")]
