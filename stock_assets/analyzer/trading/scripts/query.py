"""`query(...)` and its columns, which scripts write as they would for SQLAlchemy. A null is unknown, as in SQL."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from stock_assets.analyzer.trading.scripts.clock import moment_of
from stock_assets.analyzer.trading.scripts.errors import Stop, not_offered
from stock_assets.text.messages import Message

# It takes the names of a table and of a column, and returns a value for each row.
Read = Callable[[str, str], np.ndarray]


def _unknown_where(is_null: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return np.where(is_null, np.nan, truth)


def _compared(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], np.ndarray]:
    def comparison(left: Any, right: Any) -> np.ndarray:
        if right is None:
            return np.asarray(compare(pd.isna(left), True), float)
        if left.dtype.kind == "M" and not isinstance(right, np.ndarray):
            right = np.datetime64(moment_of(right).date())
        elif isinstance(right, date):
            # The dates of reports are text.
            right = right.isoformat()[:10]
        is_null = pd.isna(left) | pd.isna(right)
        if left.dtype == object:
            left = np.where(is_null, right, left)
        return _unknown_where(is_null, compare(left, right))

    return comparison


def _with_date_objects(values: np.ndarray) -> np.ndarray:
    return values.astype(object) if values.dtype.kind == "M" else values


def _both(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.where((left == 0) | (right == 0), 0, left * right)


def _quotient(left: Any, right: Any) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return _unknown_where(np.equal(right, 0), np.divide(left, right))


def _binary(
    function: Callable[[Any, Any], Any], is_reflected: bool = False
) -> Callable[["Expression", Any], "Expression"]:
    def method(self: "Expression", other: Any) -> "Expression":
        def evaluate(read: Read) -> np.ndarray:
            operands = [self.evaluate(read), other.evaluate(read) if isinstance(other, Expression) else other]
            return np.asarray(function(*(operands[::-1] if is_reflected else operands)))

        return Expression(evaluate, self.tables | (other.tables if isinstance(other, Expression) else set()))

    return method


@dataclass(frozen=True, eq=False)
class Expression:
    evaluate: Callable[[Read], np.ndarray]
    tables: frozenset[str]
    name: str = ""
    is_descending: bool = False

    __array_priority__ = 100
    __add__ = __radd__ = _binary(operator.add)
    __mul__ = __rmul__ = _binary(operator.mul)
    __sub__ = _binary(operator.sub)
    __rsub__ = _binary(operator.sub, is_reflected=True)
    __truediv__ = _binary(_quotient)
    __rtruediv__ = _binary(_quotient, is_reflected=True)
    __lt__ = _binary(_compared(operator.lt))
    __le__ = _binary(_compared(operator.le))
    __gt__ = _binary(_compared(operator.gt))
    __ge__ = _binary(_compared(operator.ge))
    __eq__ = _binary(_compared(operator.eq))  # type: ignore[assignment]
    __ne__ = _binary(_compared(operator.ne))  # type: ignore[assignment]
    __and__ = _binary(_both)
    __or__ = _binary(lambda left, right: 1 - _both(1 - left, 1 - right))
    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        raise TypeError(Message("Join the conditions of a query with a comma, & or |, and not with `and` or `or`."))

    def __neg__(self) -> "Expression":
        return self * -1

    def __invert__(self) -> "Expression":
        return 1 - self

    def __str__(self) -> str:
        return f"{min(self.tables)}.{self.name}"

    def _tested(self, test: Callable[[Any], object]) -> "Expression":
        def evaluate(read: Read) -> np.ndarray:
            values = self.evaluate(read)
            values = values.astype(str) if values.dtype.kind == "M" else values
            return np.fromiter(map(test, values.tolist()), bool, len(values)).astype(float)

        return Expression(evaluate, self.tables)

    def in_(self, values: Iterable[Any]) -> "Expression":
        wanted = {value.isoformat()[:10] if isinstance(value, date) else value for value in values}
        return self._tested(wanted.__contains__)

    def notin_(self, values: Iterable[Any]) -> "Expression":
        return ~self.in_(values)

    def like(self, pattern: str) -> "Expression":
        expression = re.compile(re.escape(pattern).replace("%", ".*").replace("_", "."))
        return self._tested(lambda value: bool(expression.fullmatch(str(value))))

    def between(self, low: Any, high: Any) -> "Expression":
        return (self >= low) & (self <= high)

    def is_(self, value: None) -> Any:
        return self == value

    def isnot(self, value: None) -> Any:
        return self != value

    def label(self, name: str) -> "Expression":
        return replace(self, name=name)

    def asc(self) -> "Expression":
        return replace(self, is_descending=False)

    def desc(self) -> "Expression":
        return replace(self, is_descending=True)


class Table:
    """Its attributes are its columns."""

    def __init__(self, name: str, columns: Iterable[str]) -> None:
        self._name = name
        for column in columns:
            setattr(self, column, self._column(column))

    def _column(self, column: str) -> Expression:
        return Expression(lambda read: read(self._name, column), frozenset([self._name]), column)

    def __getattr__(self, name: str) -> Expression:
        if name.startswith("_"):
            raise AttributeError(name)
        raise Stop(not_offered(f"{self._name}.{name}", (f"{self._name}.{column}" for column in columns_of(self))))


def columns_of(table: Table) -> Mapping[str, Expression]:
    return {name: column for name, column in vars(table).items() if isinstance(column, Expression)}


@dataclass(frozen=True)
class Query:
    columns: tuple[Expression, ...]
    # These were asked for as parts of whole tables.
    optional: frozenset[str] = frozenset()
    conditions: tuple[Expression, ...] = ()
    orderings: tuple[Expression, ...] = ()
    most: int | None = None
    skipped: int = 0

    def filter(self, *conditions: Expression) -> "Query":
        return replace(self, conditions=(*self.conditions, *conditions))

    def order_by(self, *orderings: Expression) -> "Query":
        return replace(self, orderings=(*self.orderings, *orderings))

    def limit(self, count: int | None) -> "Query":
        return replace(self, most=None if count is None else int(count))

    def offset(self, count: int) -> "Query":
        return replace(self, skipped=int(count))

    @property
    def tables(self) -> frozenset[str]:
        return frozenset().union(*(part.tables for part in (*self.columns, *self.conditions, *self.orderings)))

    def run(self, read: Read, is_offered: np.ndarray) -> pd.DataFrame:
        """Nulls are sorted last, whichever the direction, so that no stock is chosen for lacking a figure."""
        for condition in self.conditions:
            is_offered = is_offered & (
                condition.evaluate(read) == 1 if isinstance(condition, Expression) else condition
            )
        rows = np.flatnonzero(is_offered)
        for ordering in reversed(self.orderings):
            keys = ordering.evaluate(read)[rows]
            if keys.dtype.kind in "OM":
                keys = pd.Series(keys).rank().to_numpy()
            rows = rows[np.argsort(-keys if ordering.is_descending else keys, kind="stable")]
        rows = rows[self.skipped :][: self.most]
        columns = {name: column.evaluate(read)[rows] for name, column in self._named_columns().items()}
        return pd.DataFrame({name: _with_date_objects(values) for name, values in columns.items()})

    def _named_columns(self) -> dict[str, Expression]:
        named: dict[str, Expression] = {}
        unnamed = 0
        for column in self.columns:
            unnamed += not column.name
            named.setdefault(column.name or f"anon_{unnamed}", column)
        return named


def query(*wanted: Table | Expression) -> Query:
    """Starts a query of some columns or whole tables, for `get_fundamentals` or `finance.run_query`."""
    if not all(isinstance(part, Table | Expression) for part in wanted):
        raise Stop(Message("A query takes tables and their columns. Text is not offered here."))
    whole = [column for table in wanted if isinstance(table, Table) for column in columns_of(table).values()]
    columns = [
        column for part in wanted for column in (columns_of(part).values() if isinstance(part, Table) else [part])
    ]
    return Query(tuple(columns), frozenset(map(str, whole)))
