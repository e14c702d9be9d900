"""The whole network, from token ids to unit vectors, as an ONNX graph."""

from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import torch

from linker.encoder.onnx.export.graphs import Arrays
from linker.encoder.torch.network import Network

_STAND_IN_WORDS = 64


class _WholeNetwork(torch.nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.model, self.head, self._pooled = network.model, network.head, network.pooled

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        output = self.model(input_ids=ids, attention_mask=mask)
        return self._pooled(output.last_hidden_state, mask > 0)


def traced(network: Network, folder: Path) -> tuple[onnx.ModelProto, Arrays]:
    """The graph, and the word embeddings, for which the graph has only a stand-in.

    They are most of a multilingual model, and the exporter would copy them several times.
    """
    network.model.set_attn_implementation("eager")
    module = _WholeNetwork(network).eval()
    words = network.model.get_input_embeddings().weight
    name = next(name for name, weight in module.named_parameters() if weight is words)
    embeddings = words.data
    words.data = embeddings[:_STAND_IN_WORDS].clone()
    axes = {0: "rows", 1: "tokens"}
    with TemporaryDirectory(dir=folder) as scratch:
        graph = Path(scratch, "traced.onnx")
        torch.onnx.export(
            module,
            (torch.full((2, 7), 5), (torch.arange(7) < torch.tensor([[7], [4]])).long()),
            graph,
            input_names=["ids", "mask"],
            output_names=["vectors"],
            dynamic_axes={"ids": axes, "mask": axes, "vectors": {0: "rows"}},
            opset_version=17,
            dynamo=False,
        )
        words.data = embeddings
        return onnx.load(graph), {name: embeddings.numpy()}
