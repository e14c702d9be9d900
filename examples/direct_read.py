"""Find a mention's concept in Qdrant itself, with qdrant-client as the only dependency.

    python examples/direct_read.py "инфаркта миокарда" DISO

Settings: QDRANT_URL, QDRANT_API_KEY (the read-only key will do), LINKER_URL, LINKER_API_KEY, and
INDEX_NAME if the index is not the default one.
"""

import json
import os
import sys
from urllib.request import Request, urlopen

from qdrant_client import QdrantClient, models

text, group = sys.argv[1:]
alias = f"{os.environ.get('INDEX_NAME', 'umls')}_{group}"
qdrant = QdrantClient(
    os.environ.get("QDRANT_URL", "http://127.0.0.1:6333"),
    api_key=os.environ.get("QDRANT_API_KEY"),
    check_compatibility=False,
)

# The linker's service supplies the key and the vector, so they match the index exactly.
request = Request(
    f"{os.environ.get('LINKER_URL', 'http://127.0.0.1:8000')}/v1/embed",
    json.dumps({"text": text}).encode(),
    {
        "Content-Type": "application/json",
        "Authorization": f"Bearer {os.environ.get('LINKER_API_KEY', '')}",
    },
)
with urlopen(request, timeout=30) as response:
    embedding = json.load(response)


def concept_named(norm):
    """Of the concepts that share a name, the one that the sources listed first."""
    same_name = models.FieldCondition(key="norm", match=models.MatchValue(value=norm))
    points, _ = qdrant.scroll(
        alias, models.Filter(must=[same_name]), limit=1000, with_payload=["cui", "order"]
    )
    return min(points, key=lambda point: point.payload["order"]).payload["cui"] if points else None


def nearest_name(vector):
    rescore = models.QuantizationSearchParams(rescore=True, oversampling=2.0)
    params = models.SearchParams(hnsw_ef=192, quantization=rescore)
    found = qdrant.query_points(
        alias, vector, limit=20, search_params=params, with_payload=["norm"]
    )
    return found.points[0].payload["norm"]


print(concept_named(embedding["norm"]) or concept_named(nearest_name(embedding["vector"])))
