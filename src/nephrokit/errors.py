"""The errors that users are meant to read. Each message names the cause and the next step."""

from importlib.util import find_spec


class NephrokitError(Exception):
    """Base of every error that bad input or a missing part can cause."""


class SlideError(NephrokitError):
    """A slide cannot be read, or is not a brightfield image."""


class PixelSizeError(SlideError):
    """A slide's pixel size is missing, implausible or contradicted."""


class AnnotationError(NephrokitError):
    """Outlines cannot be read, or do not belong to the slide."""


class ModelError(NephrokitError):
    """A model cannot be loaded."""


class TrainingError(NephrokitError):
    """A recipe or its data cannot be trained on."""


class TableError(NephrokitError):
    """A clinical or results table cannot be read, or is ambiguous."""


class SettingError(NephrokitError):
    """An option has a value that cannot be used."""


class ArchiveError(NephrokitError):
    """A Digital Slide Archive cannot be reached, or refuses a request with this HTTP `status`."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class MissingExtraError(NephrokitError):
    """A feature needs a library that the default install leaves out."""


def require(module: str, extra: str = "", *, advice: str = "") -> None:
    if not find_spec(module):
        command = advice or f'pip install ".[{extra}]", in a clone of nephrokit'
        raise MissingExtraError(
            f"This needs {module}, which is not installed. Use the full image, or run: {command}"
        )


def explained(error: Exception) -> str:
    """Any error as one line for a user, who is told if it is no fault of the input."""
    expected = isinstance(error, NephrokitError | OSError)
    return one_line(error) if expected else f"unexpected {type(error).__name__}: {one_line(error)}"


def one_line(error: Exception) -> str:
    """The cause of a library's error, short enough to end a message of ours."""
    from pydantic import ValidationError  # slow to import, and `--help` has no use for it

    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
    return " ".join(str(error).split()) or type(error).__name__
