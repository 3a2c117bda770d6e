"""Marks an error that a user's own code has caused, so that a host's adapter does not take it for a bug of ours."""

from typing import TypeVar

_MARK = "_motrix_native_is_users"
_Error = TypeVar("_Error", bound=BaseException)


def as_users_error(error: _Error) -> _Error:
    vars(error)[_MARK] = True
    return error


def is_users_error(error: BaseException) -> bool:
    return _MARK in vars(error)
