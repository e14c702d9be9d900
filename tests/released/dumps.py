"""A server's index as JSON, which any version of Qdrant can load again through its REST API."""

import base64
import os
from functools import partial

import httpx
import numpy as np

_NAMESPACE = "@namespace@"
_PAGE = 10_000


def dump(location):
    """Each collection's settings, indexes and points, and the aliases. The reserve is left out."""
    url, namespace = location.split("#")
    with _client(url) as client:
        call = partial(_call, client)
        names = [collection["name"] for collection in call("GET", "/collections")["collections"]]
        suffixes = [name.removeprefix(namespace) for name in names if name.startswith(namespace)]
        return {
            "collections": {
                suffix: _collection(call, f"/collections/{namespace}{suffix}", namespace)
                for suffix in sorted(suffixes)
                if suffix != "__reserve"
            },
            "aliases": {
                alias["alias_name"].removeprefix(namespace): collection.removeprefix(namespace)
                for alias in call("GET", "/aliases")["aliases"]
                if (collection := alias["collection_name"]).startswith(namespace)
            },
        }


def restore(dumped, location):
    url, namespace = location.split("#")
    with _client(url) as client:
        call = partial(_call, client)
        for suffix, collection in dumped["collections"].items():
            path = f"/collections/{namespace}{suffix}"
            call("PUT", path, collection["settings"])
            for field, schema in collection["indexes"].items():
                call(
                    "PUT", f"{path}/index?wait=true", {"field_name": field, "field_schema": schema}
                )
            points = [_restored(point, namespace) for point in collection["points"]]
            call("PUT", f"{path}/points?wait=true", {"points": points})
        aliases = [
            {"alias_name": namespace + alias, "collection_name": namespace + suffix}
            for alias, suffix in dumped["aliases"].items()
        ]
        call("POST", "/collections/aliases", {"actions": [{"create_alias": a} for a in aliases]})


def _collection(call, path, namespace):
    info = call("GET", path)
    config = info["config"]
    settings = config["params"] | {
        "hnsw_config": config["hnsw_config"],
        "optimizers_config": config["optimizer_config"],
        "quantization_config": config.get("quantization_config"),
        "wal_config": config.get("wal_config"),
        "metadata": config.get("metadata"),
    }
    page = call("POST", f"{path}/points/scroll", {"limit": _PAGE, "with_vector": True})
    assert page["next_page_offset"] is None
    return {
        "settings": settings,
        "indexes": {
            field: schema.get("params") or schema["data_type"]
            for field, schema in info["payload_schema"].items()
        },
        "points": [_dumped(point, namespace) for point in page["points"]],
    }


def _dumped(point, namespace):
    vector = point.get("vector") or {}
    if isinstance(vector, list):
        vector = base64.b64encode(np.array(vector, "<f2").tobytes()).decode()
    payload = _renamed(point["payload"], namespace, _NAMESPACE)
    return {"id": point["id"], "vector": vector, "payload": payload}


def _restored(point, namespace):
    from linker.store.server.records import _record_id

    vector, payload = point["vector"], _renamed(point["payload"], _NAMESPACE, namespace)
    if isinstance(vector, str):
        vector = np.frombuffer(base64.b64decode(vector), "<f2").tolist()
    # A record's id follows from its key, which may name a collection.
    point_id = _record_id(payload["key"]) if "json" in payload else point["id"]
    return {"id": point_id, "vector": vector, "payload": payload}


def _renamed(payload, old, new):
    """Only records name collections. The underscore keeps base64 from being taken for a name."""
    if "json" not in payload:
        return payload
    fields = "key", "json"
    return payload | {field: payload[field].replace(f"{old}_", f"{new}_") for field in fields}


def _client(url):
    return httpx.Client(base_url=url, headers={"api-key": os.environ["QDRANT_API_KEY"]}, timeout=60)


def _call(client, method, path, body=None):
    response = client.request(method, path, json=body)
    assert response.is_success, response.text
    return response.json()["result"]
