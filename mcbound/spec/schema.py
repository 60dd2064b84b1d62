"""The shape of a spec: one description, which validates it and gives editors its JSON Schema."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema, ValidationError, model_validator
from pydantic_core import core_schema

from mcbound.errors import InputError, Location
from mcbound.spec.document import Fields, Node, Text, brief, suggest
from mcbound.spec.shapes import explain

# Editors read YAML with a typed loader, which makes numbers and booleans of some scalars.
Scalar: TypeAlias = Annotated[
    Text,
    GetPydanticSchema(
        lambda *_: core_schema.is_instance_schema(Text), lambda *_: {"type": ["string", "number", "boolean"]}
    ),
]
Name: TypeAlias = Annotated[
    Text, GetPydanticSchema(lambda *_: core_schema.is_instance_schema(Text), lambda *_: {"type": "string"})
]
Listed: TypeAlias = Scalar | list[Any]
"""A list, or a formula that gives one. Its entries are checked as they are evaluated."""


def key(description: str, default: Any = None, **options: Any) -> Any:
    """Returns the description of one key of a mapping. With the default `...` the key is required."""
    return Field(default, description=description, **options)


class Section(BaseModel):
    """A mapping of the spec, which refuses unknown keys and remembers where each is written."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    @model_validator(mode="wrap")
    @classmethod
    def _check_keys(cls, node: Any, validate: Callable[[Any], Self]) -> Self:
        if not isinstance(node, Fields):
            return validate(node)
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for name in node:
            if name not in known:
                raise InputError(f"unknown key {brief(name)}; {_where_it_goes(name, known)}", name.location)
        self = validate(node)
        self.__dict__["node"] = node
        return self

    def at(self, name: str = "") -> Location:
        """Returns the place of a key, or else of the whole section."""
        node: Fields = self.__dict__["node"]
        return next((written.location for written in node if written == name), node.location)

    def keys_in_order(self) -> list[str]:
        """Returns the keys as they are written."""
        return list(map(str, self.__dict__["node"]))

    def one_of(self, *names: str, required: bool = True) -> str | None:
        """Returns the one of these keys that is given, and refuses two."""
        given = [name for name in names if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(f"{given[0]!r} and {given[1]!r} exclude each other; keep one", self.at(given[1]))
        if required and not given:
            raise InputError(f"a key is missing; add {' or '.join(map(repr, names))}", self.at())
        return given[0] if given else None


_SYNONYMS = {
    "name": "title description",
    "params": "constants variables",
    "start": "initial init x0 initial_state",
    "epsilon": "eps tolerance",
    "up": "birth births arrival lambda",
    "down": "death deaths service mu",
    "states": "range space",
    "integers": "states variables",
    "moves": "transitions reactions",
    "step": "steps statements draws updates",
    "prob": "p probability",
    "target": "density pi pdf",
    "normal": "gaussian sd sigma",
    "covariance": "cov sigma variance",
    "langevin": "mala",
    "teleport": "restart pagerank",
    "rows": "matrix p transitions",
    "equals": "value",
    "rel": "tol tolerance rtol",
}
"""Words that people try for a key, and that no spelling would lead to."""


def _where_it_goes(name: str, known: list[str]) -> str:
    if "kind" in known and not (name == "steps" and "step" in known) and name in Document.model_fields:
        return "it belongs at the top level, outside 'chain'"
    if "chain" in known and any(name in kind.model_fields for kind in Chain.__subclasses__()):
        return "it belongs inside 'chain'"
    if "equals" in known and name in ("truth", "lower", "upper", "bound"):
        return f"join the parts of a figure's path with dots, as in `gap.{name}: {{min: 0.01}}`"
    if "normal" in known and name in ("covariance", "cov"):
        return "write {normal: {covariance: MATRIX}}"
    if known == ["weight"]:
        return "write a state as a number or a list, as in `start: [0, 3]`, and a distribution as {weight: FORMULA}"
    if meant := next((key for key in known if name.lower() in _SYNONYMS.get(key, "").split()), None):
        return f"did you mean {meant!r}?"
    return suggest(name, known)


class Tabular(Section):
    """The settings that say how to read a table."""

    header: bool | None = key("Whether a table's first line names its columns.")
    delimiter: Literal["comma", "semicolon", "tab", "pipe", "space"] | None = key("What separates a table's cells.")
    decimal: Literal["point", "comma"] | None = key("A table's decimal mark. The other mark separates thousands.")
    comments: bool | None = key("Whether a line that starts with #, % or // and fits the table is a comment.")
    totals: bool | None = key("Whether a table has a row or column of totals, to be left out.")


class GraphFile(Tabular):
    """The settings that say how to read a matrix or a graph from a file."""

    variable: Scalar | None = key("The array to take from a .mat or .npz file that holds several.")
    layout: Literal["matrix", "edges"] | None = key("How to read a text file that could be either.")
    source: Scalar | None = key("The column of an edge list where edges start: its name, or its number from 1.")
    target: Scalar | None = key("The column of an edge list where edges end.")
    weight: Scalar | None = key("The column or NetworkX attribute that weighs the edges, or none.")
    verbatim: bool | None = key("Take every name in an edge list as a node, even NA or a near copy of another.")


class FileParam(GraphFile):
    """A param that is read from a file: a column of a table, several columns, or the edges of a graph."""

    file: Scalar = key("A CSV or TSV table, or with `edges` any graph file, found relative to the spec.", ...)
    column: Scalar | None = key("The column's name in the header. Not needed if there is only one.")
    columns: list[Scalar] | None = key("The names of several columns. The param is then a list of rows.")
    edges: bool | None = key("Read a graph: each edge once, as a pair of positions from 0.")
    weighted: bool | None = key("With `edges`: each edge has its weight as a third entry.")
    numbering: Literal["from-0", "from-1", "in-order"] | None = key("With `edges`: how node numbers give positions.")


class Coordinate(Section):
    """A coordinate that is a vector, a permutation, or limited to some values."""

    size: Scalar | None = key("The length of a vector, read as s[k] from 0.")
    range: Listed | None = key("[low, high], both included.")
    values: Listed | None = key("The integers that each entry may take.")
    permutation: Scalar | None = key("n, for a vector that holds a permutation of 0 to n - 1.")


class Values(Section):
    """The values of a loop, listed one by one."""

    values: Listed = key("The values to run over.", ...)


class Move(Section):
    """A jump and its probability."""

    repeat: dict[Name, Listed | Values] | None = key("Repeat the move for each name in [low, high].", alias="for")
    to: dict[Name, Listed] = key("Simultaneous assignments to coordinates.", ...)
    prob: Scalar | None = key("The move's probability: a formula of the state.")
    rate: Scalar | None = key("The same as prob.")


class Covariance(Section):
    """A normal step whose coordinates may be correlated."""

    covariance: Listed = key("The step's covariance matrix, row by row.", ...)


class Proposal(Section):
    """How a Metropolis sampler proposes its next state."""

    moves: list[Move] | None = key("On integers: the moves to propose.")
    independent: Scalar | None = key("An unnormalised density over the whole space.")
    normal: Listed | Covariance | None = key("On reals: the standard deviation, or a list with one a coordinate.")
    mean: Listed | None = key("The normal proposal's mean: a formula of the state, or one a coordinate.")
    uniform: Listed | None = key("On reals: the half-width, or a list with one a coordinate.")
    lognormal: Listed | None = key("On positive reals: the standard deviation of the step in the logarithm.")
    langevin: Listed | None = key("On reals: the step h. The mean is x + h grad log target, and the variance 2h.")


class Chain(Section):
    """The keys that every kind of chain takes."""

    kind: str
    lazy: Scalar | None = key("p: every move is scaled by 1 - p.")
    time: Literal["discrete", "continuous"] | None = key("In continuous time, moves are rates.")
    restrict: Literal["largest", "start", "connected"] | None = key("The class to keep of a reducible chain.")


class BirthDeath(Chain):
    """A chain on a range of integers that steps up or down by 1."""

    kind: Literal["birth-death"]
    up: Scalar = key("P(x, x + 1), a formula in x.", ...)
    down: Scalar = key("P(x, x - 1), a formula in x.", ...)
    states: Listed | None = key("[low, high]; [0, inf] by default.")


class Star(Chain):
    """A chain that moves between a centre and its leaves."""

    kind: Literal["star"]
    weight: Scalar = key("P(0, i), a formula in i from 1.", ...)
    back: Scalar | None = key("P(i, 0); 1/2 by default.")
    leaves: Scalar | None = key("The number of leaves; inf by default.")


class Moves(Chain):
    """A chain on integer coordinates, given by its jumps."""

    kind: Literal["moves"]
    integers: dict[Name, Listed | Coordinate] = key("The coordinates, each with its range.", ...)
    where: Scalar | None = key("Keep the states where this formula holds.")
    moves: list[Move] = key("The moves. Probability left over stays put.", ...)
    stationary: Scalar | None = key("The stationary law, unnormalised. It is verified.")


class Sampler(Section):
    """The space and the target of a sampler."""

    integers: dict[Name, Listed | Coordinate] | None = key("Integer coordinates, each with its range.")
    reals: dict[Name, Listed | Coordinate] | None = key("Real coordinates, each with its range.")
    where: Scalar | None = key("Keep the states where this formula holds.")
    target: Scalar | None = key("The target, unnormalised.")
    log_target: Scalar | None = key("The logarithm of the target.")


class Metropolis(Sampler, Chain):
    """A Metropolis-Hastings sampler."""

    kind: Literal["metropolis"]
    proposal: Literal["neighbour", "neighbor"] | Proposal | None = key("neighbour by default, on integers.")


class Gibbs(Sampler, Chain):
    """A Gibbs sampler."""

    kind: Literal["gibbs"]
    scan: Literal["random", "systematic"] = key("One coordinate a step, or a full sweep.", "random")


class Draws(Chain):
    """A sampler or a time series whose step is a list of draws."""

    kind: Literal["draws"]
    integers: dict[Name, Listed | Coordinate] | None = key("Integer coordinates, each with its range.")
    reals: dict[Name, Listed | Coordinate] | None = key("Real coordinates, each with its range.")
    step: list[Name] = key("The statements, run in order: `x ~ normal(0.9*x, 1)` or `y = x^2`.", ...)


class Data(GraphFile):
    """The keys that say how to read a matrix or a graph from a file."""

    file: Scalar | None = key("A matrix file or an edge list, found relative to the spec.")
    labels: list[Scalar] | None = key("The states' names, in the order of the rows.")
    teleport: Scalar | None = key("p: with this chance, jump to a uniformly random state, as in PageRank.")


class Matrix(Data, Chain):
    """A chain given by its transition matrix, its counts or its rates."""

    kind: Literal["matrix"]
    rows: Listed | None = key("The matrix, row by row. Entries may be formulas of the params.")
    normalize: bool = key("Divide each row by its sum: for counts or weights.", False)
    transpose: bool = key("The columns are the states left, and the rows the states entered.", False)


class Graph(Data, Chain):
    """The random walk on a weighted graph."""

    kind: Literal["graph"]
    edges: list[list[Scalar]] | None = key("Each edge is [u, v] or [u, v, weight].")
    directed: bool | None = key("Whether an edge runs only from u to v; false by default.")


class Linear(Section):
    """The settings of straight paths on the reals."""

    step: Scalar = key("The unit in which steps on the reals are measured.", ...)


class Paths(Section):
    """A path system that takes settings."""

    linear: Linear | None = key("Straight paths of equal steps.")
    explicit: list[list[Any]] | None = key("Paths, each a list of states.")


class Start(Section):
    """A starting distribution."""

    weight: Scalar = key("The starting distribution, unnormalised.", ...)


class Expectation(Section):
    """What one figure of the report must be."""

    equals: Scalar | None = key("A formula of the params, inf, true, false or a word.")
    min: Scalar | None = key("The least value allowed.")
    max: Scalar | None = key("The greatest value allowed.")
    rel: Scalar | None = key("The relative tolerance of equals; 1e-6 by default.")


PathName: TypeAlias = Literal["auto", "linear", "hub", "coordinate", "coordinate-symmetric", "geodesic"]


class Document(Section):
    """A Markov chain, and what to report on it."""

    model_config = ConfigDict(title="mcbound spec")

    name: Scalar | None = key("The report's title; the file's stem by default.")
    params: dict[Name, Listed | FileParam] = key("Numbers, lists, or formulas of earlier params.", {})
    chain: BirthDeath | Star | Moves | Metropolis | Gibbs | Draws | Matrix | Graph = key(
        "The chain.", ..., discriminator="kind"
    )
    paths: PathName | Paths = key("The path system behind eta, K and kappa.", "auto")
    start: Listed | Start | None = key("A state, a distribution {weight: FORMULA}, or worst.")
    truncations: Listed | None = key("Sizes of the truncations; on reals, cells an axis.")
    window: dict[Name, Listed] = key("[low, high]: where to cut an unbounded real axis.", {})
    steps: Listed | None = key("The steps, or times, at which to report the distance.")
    epsilon: Listed | None = key("The distances whose mixing times to report; [0.25, 0.01] by default.")
    observe: dict[Name, Scalar] = key("Functions of the state, by name.", {})
    precision: dict[Name, Scalar] = key("For an observable, the standard error that a run's average should have.", {})
    reach: dict[Name, Listed] = key("Sets to be hit from the start, by name: a condition, or a list of states.", {})
    seed: Scalar | None = key("The seed of every simulation; 0 by default.")
    lengths: Scalar | None = key("An edge's length, in the coordinates of its smaller end.")
    lyapunov: Scalar | None = key("The function V of a drift proof.")
    expect: dict[Name, Expectation] = key("What `mcbound check` requires, by dotted path into the report.", {})


def validate(node: Node) -> Document:
    """Returns the spec's sections, once its keys and the shapes of their values are right."""
    if not isinstance(node, Fields):
        raise InputError("a spec is a mapping with the key 'chain'; `mcbound new` lists some", node.location)
    try:
        return Document.model_validate(node)
    except ValidationError as error:
        kinds = [get_args(cls.model_fields["kind"].annotation)[0] for cls in Chain.__subclasses__()]
        raise explain(error.errors(include_url=False), node, kinds) from None


def json_schema() -> dict[str, Any]:
    """Returns the JSON Schema of a spec."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **_tidy(Document.model_json_schema())}


def _tidy(schema: Any) -> Any:
    """An optional key may be left out, but is never null."""
    if isinstance(schema, list):
        return [_tidy(item) for item in schema if item != {"type": "null"}]
    if isinstance(schema, dict):
        return {name: _tidy(item) for name, item in schema.items() if item is not None}
    return schema
