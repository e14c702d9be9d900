"""Points as each transport takes them. The client's conversion to gRPC costs five times as much."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from qdrant_client import grpc, models
from qdrant_client.conversions.conversion import json_to_value

from linker.store.protocol import Point


def for_rest(points: Sequence[Point]) -> models.Batch:
    return models.Batch.model_construct(
        ids=[point.id for point in points],
        vectors=[np.asarray(point.vector).tolist() for point in points],
        payloads=[point.payload for point in points],
    )


def for_grpc(points: Sequence[Point]) -> list[Any]:
    vectors = np.array([point.vector for point in points], "<f4")
    # Protobuf stores a list of floats as a header and then their bytes.
    zeros = grpc.DenseVector(data=[0.0] * vectors.shape[1]).SerializeToString()
    header = zeros[: -vectors[0].nbytes]
    messages = []
    for point, vector in zip(points, vectors, strict=True):
        messages.append(message := grpc.PointStruct())
        message.id.num = point.id
        message.vectors.vector.dense.MergeFromString(header + vector.tobytes())
        for field, value in point.payload.items():
            _fill(message.payload[field], value)
    return messages


def _fill(message: Any, value: Any) -> None:
    if isinstance(value, str):
        message.string_value = value
    elif value and isinstance(value, list):
        for item in value:
            _fill(message.list_value.values.add(), item)
    elif value and isinstance(value, dict):
        for key, item in value.items():
            _fill(message.struct_value.fields[key], item)
    else:
        message.CopyFrom(json_to_value(value))
