"""The SDK's client calls every tool through the installed command."""

import asyncio
import os

from mcp import Client, StdioServerParameters
from support import ROOT, command, load


def test_every_tool_answers_and_bad_input_names_its_remedy(tmp_path):
    load(index := tmp_path / "index", ROOT / "examples/meddra/1.0")
    arguments = ["mcp", "--index", str(index)]
    server = StdioServerParameters(command=command("linker"), args=arguments, env=dict(os.environ))

    async def converse():
        async with Client(server) as client:

            async def call(tool, **given):
                result = await client.call_tool(tool, given)
                return result.content[0].text if result.is_error else result.structured_content

            await check_tools((await client.list_tools()).tools, call)

    asyncio.run(converse())


async def check_tools(tools, call):
    names = [tool.name for tool in tools]
    assert names == ["link", "annotate", "concept", "search", "descendants", "subsumes"]
    assert all(t.annotations.read_only_hint and t.description and t.output_schema for t in tools)

    terms = ["Vomiting", "headache denied", "тошнота и рвота"]
    sure, denied, listed = (await call("link", terms=terms))["results"]
    assert (sure["status"], sure["candidates"][0]["id"]) == ("auto", "MDR:90000008")
    assert sure["candidates"][0]["above"][-1] == "Digestive conditions"
    assert (denied["status"], listed["status"]) == ("review", "review")
    assert "denies" in denied["reason"] and listed["parts"] == ["тошнота", "рвота"]

    found = await call("annotate", text="No headache. Has nausea and a rash.", limit=2)
    assert (found["total"], [m["present"] for m in found["mentions"]]) == (3, [False, True])
    assert (await call("concept", id="MDR:90000101"))["concept"]["cui"] == "MDR:90000001"
    page = await call("search", text="vomi", limit=1)
    assert [match["cui"] for match in page["matches"]] == ["MDR:90000008"]
    under = await call("descendants", id="MDR:91000002", limit=2)
    assert len(under["concepts"]) == 2 < under["total"]
    assert await call("subsumes", id="MDR:91000002", other="MDR:90000008") == {
        "outcome": "subsumes"
    }

    assert "find one with `search`" in await call("concept", id="MDR:1")
    assert "DISO" in await call("link", terms=["rash"], type="illness")
    assert "at most 100" in await call("link", terms=["rash"] * 101)
