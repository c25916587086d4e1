"""A short way to write ONNX operators. Every value is known by its name."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from gainwood.errors import import_extra


class Graph:
    """`prefix` starts every name that the graph makes up. A `dtype` is one of NumPy's, or str."""

    def __init__(self, prefix: str) -> None:
        self.onnx, self.prefix = import_extra("onnx", "onnx"), prefix
        self._operators: list[Any] = []
        self._constants: list[Any] = []

    def constant(self, values: Any, dtype: type = np.int64) -> str:
        self._constants.append(self._tensor(values, dtype))
        self._constants[-1].name = name = f"{self.prefix}constant_{len(self._constants)}"
        return name

    def add(self, operator: str, *inputs: str, output: str | None = None, **attributes: Any) -> str:
        output = output or f"{self.prefix}{operator}_{len(self._operators)}"
        self._operators.append(self.onnx.helper.make_node(operator, inputs, [output], **attributes))
        return output

    def take(self, values: Any, dtype: type, positions: str) -> str:
        return self.add("Gather", self.constant(values, dtype), positions)

    def cast(self, value: str, dtype: type) -> str:
        return self.add("Cast", value, to=self._type_code(dtype))

    def as_column(self, vector: str) -> str:
        return self.add("Unsqueeze", vector, self.constant([1]))

    def look_up(self, value: str, table: Mapping[Any, int], key_type: type) -> str:
        """-1 for what the table lacks."""
        return self.add(
            "LabelEncoder",
            value,
            domain="ai.onnx.ml",
            keys_tensor=self._tensor(list(table), key_type),
            values_tensor=self._tensor(list(table.values()), np.int64),
            default_tensor=self._tensor([-1], np.int64),
        )

    def loop(
        self, most_turns: int, start: Mapping[str, type], turn: Callable[..., tuple[str, Sequence[str]]]
    ) -> list[str]:
        """The vectors in `start` after the last turn. `turn(graph, *vectors)` gives (go on?, new vectors)."""
        name = f"{self.prefix}Loop_{len(self._operators)}"
        body = Graph(f"{name}/")
        before = [f"{name}/vector_{at}" for at in range(len(start))]
        go_on, after = turn(body, *before)

        def vectors(names: Sequence[str]) -> list[Any]:
            return [self.port(each, dtype, [None]) for each, dtype in zip(names, start.values(), strict=True)]

        counters = [self.port(f"{name}/turn", np.int64, []), self.port(f"{name}/going", bool, [])]
        inner = body.finished(counters + vectors(before), [self.port(go_on, bool, []), *vectors(after)])
        inputs = [self.constant(most_turns), self.constant(True, bool), *start]
        results = [f"{name}_{at}" for at in range(len(start))]
        self._operators.append(self.onnx.helper.make_node("Loop", inputs, results, body=inner))
        return results

    def port(self, name: str, dtype: type, shape: Sequence[int | str | None], about: str = "") -> Any:
        return self.onnx.helper.make_tensor_value_info(name, self._type_code(dtype), shape, about)

    def finished(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> Any:
        return self.onnx.helper.make_graph(self._operators, self.prefix, inputs, outputs, self._constants)

    def _type_code(self, dtype: type) -> int:
        return self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(object if dtype is str else dtype))

    def _tensor(self, values: Any, dtype: type) -> Any:
        if dtype is not str:
            return self.onnx.numpy_helper.from_array(np.array(values, dtype))
        texts = [each.encode() for each in values]
        return self.onnx.TensorProto(data_type=self._type_code(str), dims=[len(texts)], string_data=texts)
