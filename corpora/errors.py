"""The error that users are meant to read."""


class IcdseqError(ValueError):
    """Something that the user can put right. The message is one line and holds no certificate text."""


def row_error(name: str, row: int, cause: object) -> IcdseqError:
    return IcdseqError(f"{name}, row {row}: {cause}")
