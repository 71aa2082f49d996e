"""The one family of errors that a command or a screen can show as it stands."""

from collections.abc import Collection

from pydantic import ValidationError


class GatelensError(Exception):
    """A problem that the user can act on. The message names the cause and, if any, the way out."""

    title = "Error"
    exit_code = 2

    @property
    def message(self) -> str:
        """The message as it was given, which may be a `Phrase` with a remedy in it."""
        return self.args[0] if len(self.args) == 1 and isinstance(self.args[0], str) else str(self)


class UsageError(GatelensError):
    """What was asked for does not exist or makes no sense."""

    title = "Cannot do that"


class SeveralRunsError(UsageError):
    """A log was imported, and holds several runs where one is needed."""

    title = "Choose among its runs"

    def __init__(self, message: str, run_ids: Collection[int] = ()) -> None:
        super().__init__(message)
        self.run_ids = run_ids


class BadFileError(GatelensError):
    """A log, judge file or policy that cannot be read."""

    title = "Cannot read the file"

    def __init__(self, file: object, cause: str, place: str | None = None) -> None:
        self.file, self.cause, self.place = str(file), cause, place
        super().__init__(f"{file}, {place}: {cause}" if place else f"{file}: {cause}")


class StoreError(GatelensError):
    """The store cannot be opened or written."""

    title = "Store problem"


class JudgeRefusedError(GatelensError):
    """The judge is not the pinned one, so its verdicts would not be comparable."""

    title = "Judge refused"
    exit_code = 3


class CancelledError(GatelensError):
    """Work that is of use only when whole was cancelled. What it had paid for is kept."""

    title = "Cancelled"


def cause_of(error: Exception) -> str:
    """Say in one line why data was rejected, naming the field where there is one."""
    if isinstance(error, ValidationError):
        problems = []
        for item in error.errors(include_url=False)[:3]:
            field = ".".join(str(part) for part in item["loc"])
            message = item["msg"].removeprefix("Value error, ")
            if item["type"] == "extra_forbidden":
                message = "unknown key"
            problems.append(f"{field}: {message}" if field else message)
        return "; ".join(problems)
    if isinstance(error, KeyError):
        return f"{error} is missing"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error) or type(error).__name__
