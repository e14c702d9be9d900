import numpy as np

from linker.store import graph
from linker.store.embedded.regions import Regions


def test_a_larger_collection_gets_a_better_graph_up_to_a_servers():
    beams = map(graph.folder_build_beam, (0, 200_000, 3_200_000, 10**8))
    assert list(beams) == [48, 48, 96, graph.SERVER_BUILD_BEAM]


def test_near_vectors_share_a_region_despite_a_common_direction():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(600, 64)).astype(np.float32) + 5
    regions = Regions(vectors)
    assert len(set(regions.of(vectors))) > 500
    assert regions.of(vectors[:500] + 0.05 * random.normal(size=(500, 64))) == list(range(500))
    assert Regions(np.ones((3, 1), dtype=np.float32)).of(np.ones((2, 1))) == [0, 0]
