"""Lets a method be written once for both clients: it describes a call, and the client that it is bound to makes it."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, cast, overload

from hived_client.methods import Request

P = ParamSpec("P")
R = TypeVar("R")


class Blocking:
    """Tells a type checker that this client's methods return their replies."""


class Awaiting:
    """Tells a type checker that this client's methods return coroutines and asynchronous iterators."""


@dataclass(slots=True)
class Call(Generic[R]):
    """An RPC whose reply is an R."""

    method: str
    request: Request


@dataclass(slots=True)
class Pages(Generic[R]):
    """An RPC that is repeated for each page. The reply's field `items` holds Rs."""

    method: str
    request: Mapping[str, Any]
    items: str = "memories"


class _Unary(Protocol[P, R]):  # type: ignore[misc]
    @overload
    def __get__(self, client: Blocking, owner: Any) -> Callable[P, R]: ...
    @overload
    def __get__(self, client: Awaiting, owner: Any) -> Callable[P, Coroutine[Any, Any, R]]: ...


class _Paged(Protocol[P, R]):  # type: ignore[misc]
    @overload
    def __get__(self, client: Blocking, owner: Any) -> Callable[P, Iterator[R]]: ...
    @overload
    def __get__(self, client: Awaiting, owner: Any) -> Callable[P, AsyncIterator[R]]: ...


def unary(describe: Callable[Concatenate[Any, P], Call[R]]) -> _Unary[P, R]:
    @wraps(describe)
    def method(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        call = describe(self, *args, **kwargs)
        return self.call(call.method, call.request)

    return cast("_Unary[P, R]", method)


def paged(describe: Callable[Concatenate[Any, P], Pages[R]]) -> _Paged[P, R]:
    @wraps(describe)
    def method(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return self._items(describe(self, *args, **kwargs))

    return cast("_Paged[P, R]", method)
