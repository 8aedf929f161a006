"""What workflows return. `pydantic_core.to_json` prints a result, as it does a plain dataclass."""

from typing import Annotated, Any, ClassVar, TypeAlias, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    SerializerFunctionWrapHandler,
    model_serializer,
)
from pydantic_core import core_schema

Part = TypeVar("Part")
# A field for Python alone, of any type. JSON leaves it out.
Unprinted: TypeAlias = Annotated[
    Part, GetPydanticSchema(lambda *_: core_schema.any_schema()), Field(exclude=True, repr=False)
]


class Result(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_inf_nan="null")

    inlined: ClassVar[tuple[str, ...]] = ()  # Fields whose entries JSON gives at its top level.

    def drawn(self) -> Any:
        """What `show` draws for this result: a policy, the path of a log, or a figure."""
        return self.model_dump(by_alias=True).get("recording")

    def _repr_html_(self) -> str:
        from rlrobot.notebooks import file_html, table_html

        entries = self.model_dump(mode="json", by_alias=True)
        return table_html(entries) + file_html(entries.get("picture"))

    @model_serializer(mode="wrap")
    def _flattened(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        entries = dump(self)
        parts = [entries.pop(name) for name in self.inlined]
        return {key: value for part in (*parts, entries) for key, value in part.items()}
